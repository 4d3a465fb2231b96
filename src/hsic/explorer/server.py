"""A web server that only this computer can reach."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.routing import HostMatches
from tornado.web import Application, HTTPError, RequestHandler, StaticFileHandler, stream_request_body
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from hsic.explorer.advice import REFUSALS, chosen
from hsic.explorer.controls import Controls
from hsic.explorer.files import UPLOAD_BYTES, File, Files
from hsic.explorer.layout import LANES, page
from hsic.explorer.session import Session
from hsic.explorer.table.saving import report
from hsic.inputs.files import ReadOptions

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = r"(127\.0\.0\.1|localhost)$"
"""A request under any other name comes from a site that has pointed its own name at this computer."""
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


class _Handler(RequestHandler):
    def prepare(self) -> None:
        if self.request.headers.get("Origin") not in (None, f"http://{self.request.host}"):
            raise HTTPError(403)

    def controls(self, state: dict[str, Any]) -> Controls:
        return Controls.of(state, self.settings["files"])


class _Page(_Handler):
    def get(self) -> None:
        self.set_header("Content-Security-Policy", _POLICY)
        self.write(page(self.settings["opening"]))


class _Static(StaticFileHandler):
    def set_extra_headers(self, path: str) -> None:
        # Another version of hsic may serve this port next.
        self.set_header("Cache-Control", "no-cache")


@stream_request_body
class _Upload(_Handler):
    """The body is streamed so that the limit for a file applies to this address alone."""

    def prepare(self) -> None:
        super().prepare()
        self.request.connection.set_max_body_size(UPLOAD_BYTES)  # type: ignore[union-attr]
        self.chunks: list[bytes] = []

    def data_received(self, chunk: bytes) -> None:
        self.chunks.append(chunk)

    def post(self) -> None:
        file = File(self.get_query_argument("name"), b"".join(self.chunks))
        self.chunks.clear()
        self.settings["files"].add(file)
        self.write({"file": file.key})


class _Report(_Handler):
    async def post(self) -> None:
        self.write(await asyncio.to_thread(report, self.controls(json.loads(self.request.body))))


class _Line(_Handler, WebSocketHandler):
    """Controls come in, and slots go out."""

    def open(self, *arguments: str, **options: str) -> None:
        self.set_nodelay(True)
        loop = asyncio.get_running_loop()

        def send(reply: dict[str, Any]) -> None:
            # Work may outlast the server by a moment.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._write, reply)

        self.session = Session(LANES, send)

    def _write(self, reply: dict[str, Any]) -> None:
        with suppress(WebSocketClosedError):
            # A page that closes meanwhile is no error.
            self.write_message(reply).add_done_callback(lambda sent: sent.cancelled() or sent.exception())

    def on_message(self, message: str | bytes) -> None:
        request = json.loads(message)
        try:
            controls = self.controls(request["state"])
        except REFUSALS as refusal:
            return self._write({"number": request["number"], "refused": str(refusal)})
        if request["state"].get("file") and controls.source is None:
            return self._write({"number": request["number"], "gone": True})
        self.session.update(request["number"], controls, request["wanted"], request["in_view"])

    def on_close(self) -> None:
        self.session.close()


def serve(file: File | None, options: ReadOptions, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 is any free one. `ready` is called with the page's address.

    `options` are for `file`, or without one for the first upload.
    """
    if not 0 <= port < 2**16:
        raise ValueError(f"port must be between 0 and 65535, not {port}.")
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise OSError(f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave --port out.") from None
    routes = [
        ("/", _Page),
        ("/line", _Line),
        ("/upload", _Upload),
        ("/report", _Report),
        ("/static/(.*)", _Static, {"path": Path(__file__).parent / "page" / "static"}),
    ]
    opening = {"run": secrets.token_hex(8), "file": file.key if file else "", "options": chosen(options)}

    async def run() -> None:
        HTTPServer(Application([(HostMatches(_OWN_NAMES), routes)], files=Files(file), opening=opening)).add_sockets(
            sockets
        )
        # A terminal's browser would otherwise hold up the server that it waits for.
        await asyncio.to_thread(ready, f"http://{_LOOPBACK}:{sockets[0].getsockname()[1]}/")
        await asyncio.Event().wait()

    asyncio.run(run())
