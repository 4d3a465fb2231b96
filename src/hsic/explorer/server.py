"""A Bokeh server that only this computer can reach."""

import asyncio
from collections.abc import Callable

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets

from hsic.explorer.data import UPLOAD_BYTES, Source
from hsic.explorer.document import build
from hsic.inputs.files import ReadOptions

_LOOPBACK = "127.0.0.1"


def serve(source: Source | None, upload_options: ReadOptions, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 is any free one. `ready` is called with the page's address."""
    if not 0 <= port < 2**16:
        raise ValueError(f"port must be between 0 and 65535, not {port}.")
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise OSError(f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave --port out.") from None
    port = sockets[0].getsockname()[1]

    async def run() -> None:
        app = BokehTornado(
            Application(FunctionHandler(lambda document: build(document, source, upload_options))),
            # The data travel over the websocket alone, which a page from any other origin is refused.
            extra_websocket_origins=[f"{host}:{port}" for host in (_LOOPBACK, "localhost")],
            websocket_max_message_size_bytes=UPLOAD_BYTES * 3 // 2,
        )
        http = HTTPServer(app)
        http.add_sockets(sockets)
        BaseServer(IOLoop.current(), app, http).start()
        # A terminal's browser would otherwise hold up the server that it waits for.
        await asyncio.to_thread(ready, f"http://{_LOOPBACK}:{port}/")
        await asyncio.Event().wait()

    asyncio.run(run())
