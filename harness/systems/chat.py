"""`chat`: a video LLM behind an OpenAI-compatible server, which is shown frames and asked for a moment."""

import base64
import re
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from momentbench.models.base import DataShape

from ..evaluation.metrics import Span
from ..readers.free_text import Read
from .contract import Answer, Question, System, SystemConfig
from .footage import Frame, as_jpeg
from .replies import Reply
from .server import KEY, Server

PROMPT = (
    'The video lasts {duration} seconds. When does this happen: "{sentence}"? Answer only with "START - END", {unit}.'
)
UNITS = {
    "seconds": "in seconds",
    "fraction": "as fractions of the video from 0 to 1",
    "percent": "as percentages of the video from 0 to 100",
    "frames": "as the numbers of the first and the last frame",
}
# The second look has frames up to this many times as close. It is odd, so that the first look's frames are among them.
ZOOM = 9
OUR_FIELDS = ("model", "messages", "stream", "n", "seed", "temperature", "top_p", "max_tokens")


class ChatConfig(SystemConfig):
    free = (*SystemConfig.free, "url", "retries", "timeout")

    url: str  # Such as http://127.0.0.1:8000/v1.
    llm: str = Field(min_length=1)  # The model's name on that server.
    prompt: str = PROMPT
    frames: int = Field(16, ge=1, le=2048)
    size: int = Field(448, ge=16, le=4096)  # Of a frame's longer side, in pixels.
    times: Literal["text", "drawn", "none"] = "text"  # How each frame's time is shown.
    unit: Literal["seconds", "fraction", "percent", "frames"] | None = None  # type: ignore[assignment]
    looks: int = Field(1, ge=1, le=2)

    temperature: float = Field(0.0, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(1024, ge=1)
    extra: dict[str, Any] = {}  # Further fields of the request.

    retries: int = Field(8, ge=0, le=1000)
    timeout: float = Field(600, gt=0)

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write the server's address, such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(f"it is stored, so it may hold no password or key. Put that in the variable {KEY}")
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("extra")
    @classmethod
    def _leaves_our_fields(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in OUR_FIELDS if name in extra]:
            raise ValueError(f"{taken[0]} is set by momentbench or has a setting of its own")
        return extra

    def is_deterministic(self) -> bool:
        return self.temperature == 0

    def most_requests(self) -> int:
        return self.looks

    def is_sure_of_unit(self) -> bool:
        return self.unit is not None or "{unit}" in self.prompt

    def destination(self) -> str:
        return self.url


class Chat(System):
    Config = ChatConfig
    at_once = 8
    config: ChatConfig

    def __init__(self, config: ChatConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        self.server = Server(config.url, config.retries, config.timeout)

    def respond(self, question: Question) -> Answer:
        """The video is thought of as ZOOM equal steps for each frame. A look shows a range of those steps."""
        whole = range(ZOOM * self.config.frames)
        reply, read = self._look(question, whole)
        around = self._around(read, question.duration) if self.config.looks == 2 else None
        if around is None or around == whole:
            return Answer(read, [reply])
        closer_reply, closer = self._look(question, around)
        has_moment = self._top(closer) is not None
        return Answer(closer if has_moment else read, [reply, closer_reply], kept_first=not has_moment)

    def _top(self, read: Read) -> Span | None:
        return next(((start, end) for start, end in self.config.moments_of(read)[:1] if start <= end), None)

    def _around(self, read: Read, duration: float) -> range | None:
        """Return the steps around the top moment: twice its length, and at least one for each frame."""
        if (top := self._top(read)) is None:
            return None
        steps = ZOOM * self.config.frames
        start, end = (min(max(time / duration, 0), 1) * steps for time in top)
        count = min(max(round(2 * (end - start)), self.config.frames), steps)
        first = min(max(round((start + end - count) / 2), 0), steps - count)
        return range(first, first + count)

    def _look(self, question: Question, steps: range) -> tuple[Reply, Read]:
        """Show these steps as a video of their own, whose times begin at zero."""
        config, step = self.config, question.duration / (ZOOM * self.config.frames)
        shown = [steps[int((place + 0.5) * len(steps) / config.frames)] for place in range(config.frames)]
        length = len(steps) * step
        labels = [self._label(place, (own - steps.start + 0.5) * step, length) for place, own in enumerate(shown)]
        prompt, decoding = self._prompt(question.sentence, length), self._decoding(question.seed)

        def ask() -> Reply:
            if config.looks == 1:
                frames = question.frames(config.frames, config.size)
            else:
                every_step = question.frames(ZOOM * config.frames, config.size)
                frames = [every_step[own] for own in shown]
            content = [part for frame, label in zip(frames, labels) for part in self._parts(frame, label)]
            message = {"role": "user", "content": [*content, {"type": "text", "text": prompt}]}
            return self.server.ask({**decoding, "messages": [message]})

        seen_labels = None if config.times == "none" else labels
        reply = question.once([decoding, prompt, config.frames, shown, config.size, config.times, seen_labels], ask)
        return reply, self.read(reply, question, steps.start * step, length)

    def _prompt(self, sentence: str, length: float) -> str:
        """Other braces stay as they are, and so does the sentence. A prompt with no place for it is followed by it."""
        values = {"sentence": sentence, "duration": f"{length:.1f}", "unit": UNITS[self.config.unit or "seconds"]}
        template = self.config.prompt + ("" if "{sentence}" in self.config.prompt else "\n{sentence}")
        return re.sub(r"\{(sentence|duration|unit)\}", lambda found: values[found[1]], template)

    def _decoding(self, seed: int | None) -> dict[str, Any]:
        given = self.config.model_dump(include={"temperature", "top_p", "max_tokens"}) | {"seed": seed}
        return {
            "model": self.config.llm,
            **{key: own for key, own in given.items() if own is not None},
        } | self.config.extra

    def _label(self, place: int, time: float, length: float) -> str:
        """A frame's time is shown in the unit in which the answer is asked for."""
        labels = {
            "frames": f"frame {place + 1}",
            "percent": f"{100 * time / length:.1f}%",
            "fraction": f"{time / length:.3f}",
        }
        return labels.get(self.config.unit or "", f"{time:.1f} seconds")

    def _parts(self, frame: Frame, label: str) -> list[dict[str, Any]]:
        jpeg = _with_label(frame, label) if self.config.times == "drawn" else frame.jpeg
        picture = {
            "type": "image_url",
            "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"},
        }
        return [{"type": "text", "text": f"<{label}>"}, picture] if self.config.times == "text" else [picture]

    def in_seconds(self, span: Span, length: float) -> Span:
        if self.config.unit != "frames":
            return super().in_seconds(span, length)
        return (span[0] - 1) * length / self.config.frames, span[1] * length / self.config.frames


def _with_label(frame: Frame, label: str) -> bytes:
    """Draw it large and red in the lower right corner, where NumPro's authors found it to be read best."""
    from PIL import ImageDraw

    image, text = frame.image, label.removeprefix("frame ").replace(" seconds", "s")
    height, corner = max(10, min(image.size) // 7), (image.width - 4, image.height - 4)
    ImageDraw.Draw(image).text(corner, text, "red", anchor="rd", font_size=height, stroke_width=1, stroke_fill="white")
    return as_jpeg(image)
