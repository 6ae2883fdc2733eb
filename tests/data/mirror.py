"""A mirror on loopback, which has files under HOST/PATH as `get --mirror` asks for them, and misbehaves on request."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from momentbench.harness.downloading.fetching import address


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.files, self.asked = f"http://127.0.0.1:{self.server_port}", {}, []
        self.cut_after, self.takes_ranges = None, True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def put(self, source, content, suffix=""):
        self.files[address(source, self.url).removeprefix(self.url) + suffix] = content


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Range"]))
        if (content := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        first = int(self.headers["Range"][6:-1]) if self.headers["Range"] and self.server.takes_ranges else 0
        self.send_response(206 if first else 200)
        self.send_header("Content-Range", f"bytes {first}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - first))
        self.end_headers()
        self.wfile.write(content[first : self.server.cut_after])

    def log_message(self, *_):
        pass


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, mode="w:gz"):
    """A value that is text stands for a link to that path."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()
