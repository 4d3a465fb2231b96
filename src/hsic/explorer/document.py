"""The Bokeh document of one session: the page, its figures and the line between page and server."""

import json
from dataclasses import asdict
from functools import cache

from bokeh.core.properties import String
from bokeh.document import Document
from bokeh.events import ConnectionLost, DocumentReady
from bokeh.model import DataModel
from bokeh.models import CustomJS
from jinja2 import Environment, PackageLoader, Template

from hsic.datasets import SHAPES
from hsic.explorer.controls import RANGES
from hsic.explorer.data import SHUFFLES, UPLOAD_BYTES, Source
from hsic.explorer.parts.correlation import bar_length
from hsic.explorer.session import Session
from hsic.inputs.files import ReadOptions


class Line(DataModel):
    """JSON both ways. The controls and words are plain HTML, which spares Bokeh a layout at every change."""

    request = String("")
    reply = String("")


@cache
def _template() -> Template:
    return Environment(loader=PackageLoader("hsic.explorer", "page")).get_template("page.html")


def build(document: Document, source: Source | None, upload_options: ReadOptions) -> None:
    session, line = Session(source, upload_options), Line(name="line")

    def answer(attr: str, old: str, new: str) -> None:
        request, view = json.loads(new), {"texts": {"error": "Something went wrong. The terminal has the details."}}
        try:
            with document.models.freeze():
                view = asdict(session.respond(request["actions"], request["parts"]))
        finally:
            line.reply = json.dumps({"number": request["number"], **view})  # type: ignore[assignment]

    line.on_change("request", answer)
    line.js_on_change("reply", CustomJS(code="explorer.receive(JSON.parse(cb_obj.reply))"))
    document.js_on_event(DocumentReady, CustomJS(args={"line": line}, code="explorer.start(line)"))
    document.js_on_event(ConnectionLost, CustomJS(code="explorer.lost()"))
    document.config.update(reconnect_session=False, notify_connection_status=False)
    document.title, document.template = "hsic explorer", _template()
    document.template_variables.update(
        shapes=list(SHAPES), ranges=RANGES, shuffles=SHUFFLES, level=bar_length(0.05), upload_bytes=UPLOAD_BYTES
    )
    for root in (line, *(plot for part in session.parts for plot in part.plots)):
        document.add_root(root)
