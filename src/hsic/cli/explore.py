"""`hsic explore`."""

import sys
import webbrowser
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from hsic.cli.reading import ReadFlags
from hsic.cli.terminal import say
from hsic.runtime.extras import require_extra
from hsic.runtime.progress import reporting
from hsic.runtime.remedies import message_of


def explore(
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    port: Annotated[int, Parameter(show_default=False)] = 0,
    browser: Annotated[bool, Parameter(show_default=False)] = True,
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Explore HSIC in a browser, on examples or on your table. The page is served to this computer only.

    Parameters
    ----------
    file
        A file or folder to start with. The flags for reading apply to it, or else to the first upload.
    port
        The port to listen on. By default a free one is chosen.
    browser
        Whether to open the page in a browser.
    """
    for module in ("jinja2", "tornado"):
        require_extra(module, "explore")
    from hsic.explorer.files import File, Source
    from hsic.explorer.server import serve

    def ready(url: str) -> None:
        print(f"The explorer is at {url} (Ctrl+C stops it).", flush=True)
        if browser:
            webbrowser.open(url)

    options = reading.options()
    first = None if file is None else File(file, sys.stdin.buffer.read() if file == "-" else None)
    if first is not None:
        try:
            say(Source(first, options).table.description)
        except ValueError as refusal:
            # The page can offer a choice. It can do nothing about a file that is absent or damaged.
            if not message_of(refusal).remedies:
                raise
    with suppress(KeyboardInterrupt), reporting(None):
        serve(first, options, port, ready)
