"""The way from a worker to the driver's files and variables, on a node that shares no disk with it.

A Ray actor might not see those files either, as when the driver runs in a container. So the actor only
passes requests on, and a thread of the driver answers them. Nothing here imports PyTorch.
"""

import asyncio
import getpass
import itertools
import os
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

PIECE = 8 * 2**20  # Bytes of a file that travel at once.
NODE_CACHE = "MOMENTBENCH_NODE_CACHE"

Call = tuple[str, tuple[Any, ...]]  # A method of DriverFiles, and its arguments.


def node_cache() -> Path:
    """Where this node keeps what it has fetched from a driver."""
    if chosen := os.environ.get(NODE_CACHE):
        return Path(chosen)
    folder = Path(tempfile.gettempdir(), f"momentbench-{getpass.getuser()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user. Name a folder of your own in {NODE_CACHE}.")
    return folder


class DriverFiles:
    """What a worker may ask of the driver: to write in the sweep's folder, and to read there and in the cache."""

    def __init__(self, sweep: Path, cache: Path, variables: dict[str, str]) -> None:
        self._sweep, self._cache, self._variables = sweep, cache, variables

    def variables(self) -> dict[str, str]:
        return self._variables

    def names(self, folder: Path) -> list[str]:
        return [path.name for path in _within(folder, self._cache).iterdir()]

    def read(self, path: Path, offset: int) -> bytes:
        with _within(path, self._sweep, self._cache).open("rb") as file:
            file.seek(offset)
            return file.read(PIECE)

    def append(self, path: Path, piece: bytes) -> None:
        with _within(path, self._sweep).open("ab") as file:
            file.write(piece)

    def finish(self, partial: Path, path: Path) -> None:
        """Give a file its name, once it is whole and on disk."""
        with _within(partial, self._sweep).open("ab") as file:
            os.fsync(file.fileno())
        partial.replace(_within(path, self._sweep))

    def remove(self, path: Path) -> None:
        _within(path, self._sweep).unlink(missing_ok=True)


def _within(path: Path, *folders: Path) -> Path:
    if ".." in path.parts or not any(path.is_relative_to(folder) for folder in folders):
        raise PermissionError(f"{path} is no part of this sweep.")
    return path


class _Relay:
    def __init__(self) -> None:
        self._requests: asyncio.Queue[tuple[int, Call]] = asyncio.Queue()
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    async def ask(self, request: Call) -> Any:
        number = next(self._numbers)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        await self._requests.put((number, request))
        return await answer

    async def next_request(self) -> tuple[int, Call]:
        return await self._requests.get()

    async def answer(self, number: int, answer: Any) -> None:
        self._answers.pop(number).set_result(answer)


@contextmanager
def serving(files: DriverFiles) -> Iterator[str]:
    """Answer workers for the length of the block. It gives the name under which a `Driver` finds this one."""
    name = f"momentbench-{uuid.uuid4().hex}"
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = {"name": name, "num_cpus": 0, "scheduling_strategy": here, "max_concurrency": 100_000}
    relay: Any = ray.remote(_Relay).options(**options).remote()
    thread = threading.Thread(target=_answer_requests, args=(relay, files), daemon=True)
    thread.start()
    try:
        yield name
    finally:
        ray.kill(relay)
        thread.join(10)


def _answer_requests(relay: Any, files: DriverFiles) -> None:
    with suppress(ray.exceptions.RayActorError):
        while True:
            number, (method, arguments) = ray.get(relay.next_request.remote())
            try:
                answer = getattr(files, method)(*arguments)
            except OSError as error:
                answer = error
            relay.answer.remote(number, answer)


class DriverUnreachable(Exception):
    """The relay has died."""


class Driver:
    """The driver, as a worker sees it."""

    def __init__(self, name: str) -> None:
        self._relay = ray.get_actor(name)

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            answer: Any = ray.get(self._relay.ask.remote((method, arguments)))
        except ray.exceptions.RayError as error:
            raise DriverUnreachable(f"the driver does not answer ({type(error).__name__})") from None
        if isinstance(answer, OSError):
            raise answer
        return answer

    def download(self, path: Path, target: IO[bytes]) -> None:
        while piece := self.call("read", path, target.tell()):
            target.write(piece)

    def upload(self, path: Path, source: IO[bytes]) -> None:
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        self.append(partial, source)
        self.call("finish", partial, path)

    def append(self, path: Path, source: IO[bytes]) -> None:
        while piece := source.read(PIECE):
            self.call("append", path, piece)
