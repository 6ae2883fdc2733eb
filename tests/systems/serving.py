"""A stand-in for a video LLM's server, on loopback. It finds the frames of the colour that a sentence names."""

import base64
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

CHANNELS = {"red": 0, "green": 1, "blue": 2}


def pictures_in(request):
    parts = [part["image_url"]["url"] for part in request["messages"][0]["content"] if part["type"] == "image_url"]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))) for url in parts]


def texts_in(request):
    return [part["text"] for part in request["messages"][0]["content"] if part["type"] == "text"]


def completion(text, ending="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": ending}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}


def looking(request):
    """Answer in the unit that the prompt asks for."""
    prompt, pictures = texts_in(request)[-1], pictures_in(request)
    channel = next(place for colour, place in CHANNELS.items() if colour in prompt)
    if not (seen := [n for n, picture in enumerate(pictures) if picture[2, 2, channel] > 150]):
        return completion("I cannot see that.")
    if "last frame" in prompt:
        return completion(f"Frames {seen[0] + 1} to {seen[-1] + 1}")
    whole = 100 if "percent" in prompt else float(re.search(r"lasts ([\d.]+)", prompt)[1])
    return completion(f"{seen[0] * whole / len(pictures):.2f} - {(seen[-1] + 1) * whole / len(pictures):.2f}")


class Serving(ThreadingHTTPServer):
    """`behaviour` gives a request's status and body, or None to drop the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.behaviour = f"http://127.0.0.1:{self.server_port}/v1", looking
        self.requests, self.keys, self.location = [], set(), ""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        if (answer := self.server.behaviour(request)) is not None:
            status, body = answer
            self.send_response(status)
            for name, value in (("Retry-After-Ms", "1"), ("Location", self.server.location)):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass
