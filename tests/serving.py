"""A web server of the test's own, at the loopback address."""

import multiprocessing
import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SECRET = "s3cr3t"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, query = self.path.lstrip("/").partition("?")
        path = self.server.folder / name
        with (self.server.folder / "asked.txt").open("a") as log:
            print(name if SECRET in query else "unsigned", file=log)
        if SECRET not in query or (self.server.folder / "expired").exists():
            return self.send_error(403)
        if not path.exists():
            return self.send_error(404)
        if (busy := self.server.folder / "busy").exists():
            busy.unlink(missing_ok=True)
            return self.send_error(503)
        data = path.read_bytes()
        piece = data
        if self.headers["Range"] and "whole" not in query:
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            piece = data[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(piece) - 1}/{len(data)}")
        else:
            self.send_response(200)
        self.send_header("Content-Length", len(piece))
        self.send_header("ETag", path.stat().st_mtime_ns)
        self.end_headers()
        return self.wfile.write(piece)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def own_certificate(folder):
    """It signs itself, and its key lies beside it."""
    if not shutil.which("openssl"):
        pytest.skip("it needs openssl")
    path = folder / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1"
    name = "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-out", path, "-keyout", path.with_suffix(".key")
    subprocess.run([*request.split(), *name, *files], check=True, capture_output=True)
    return path


@contextmanager
def serving(folder, certificate=None):
    """In another process, since GDAL may hold Python's lock while it waits for an answer."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("it needs fork")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder = folder
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        root = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        try:
            yield lambda path, more="": f"{root}/{Path(path).name}?sig={SECRET}%2F{more}"
        finally:
            process.kill()
