"""`hsic explore`."""

import webbrowser
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from hsic.cli.reading import ReadFlags, load
from hsic.runtime.extras import require_extra
from hsic.runtime.progress import reporting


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
        A CSV, TSV, xlsx or Parquet file to start with. Without one, the flags for reading apply to uploads.
    port
        The port to listen on. By default a free one is chosen.
    browser
        Whether to open the page in a browser.
    """
    require_extra("bokeh", "explore")
    from hsic.explorer.data import Source
    from hsic.explorer.server import serve

    def ready(url: str) -> None:
        print(f"The explorer is at {url} (Ctrl+C stops it).", flush=True)
        if browser:
            webbrowser.open(url)

    options = reading.options()
    source = None if file is None else Source(load(file, None, options), file, options)
    with suppress(KeyboardInterrupt), reporting(None):
        serve(source, options if file is None else ReadFlags().options(), port, ready)
