"""One visitor's page: from what they do to what they see."""

import base64
from collections.abc import Collection
from dataclasses import asdict
from typing import Any, Protocol

from hsic.explorer.controls import DATA, DEFINE_DATA, RANGES, Controls
from hsic.explorer.data import UPLOAD_BYTES, Data, Source, drawn, example
from hsic.explorer.parts.bandwidth import Bandwidth
from hsic.explorer.parts.correlation import Correlation
from hsic.explorer.parts.features import Features
from hsic.explorer.parts.similarity import Similarity
from hsic.explorer.parts.tables import Tables
from hsic.explorer.view import View
from hsic.inputs.files import ReadOptions, read_table
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.threads import own_threads


class Part(Protocol):
    reads: tuple[str, ...]
    """The controls that it must be shown again for."""
    plots: list[Any]

    def show(self, data: Data, controls: Controls, view: View) -> None: ...


class Session:
    def __init__(self, source: Source | None, upload_options: ReadOptions) -> None:
        self.controls, self.upload_options = Controls(), upload_options
        self.parts: list[Part] = [Correlation(), Features(), Tables(), Bandwidth(), Similarity()]
        self.source: Source | None = None
        if source is not None:
            self._open(source)
        self.data = drawn([])
        self.shown: tuple[dict[str, Any], Source | None] = {}, None
        self.stale: set[int] = set()

    @own_threads()
    def respond(self, actions: list[tuple[str, Any]], in_view: Collection[int] = range(5)) -> View:
        """Carry out the actions. Of the parts that they change, show those `in_view` and keep the rest for later."""
        view = View(texts={"error": ""} if actions else {})
        for name, value in actions:
            try:
                self._act(name, value)
            except (ValueError, TypeError, MemoryError) as error:
                view.texts["error"] = str(error)
        before, source = self.shown
        now = asdict(self.controls)
        changed = {name for name in now if source is not self.source or now[name] != before.get(name)}
        self.stale |= {i for i, part in enumerate(self.parts) if changed & set(part.reads)}
        try:
            if changed & set(DEFINE_DATA):
                self.controls.shuffles = 0
                self._use(self._data(), view)
            self._show(in_view, view)
        except (ValueError, MemoryError) as error:
            # Pictures of the previous data must not stand under the new names.
            view.texts["error"] = str(error)
            self._use(drawn([]), view)
            self.stale = set(range(len(self.parts)))
            self._show(in_view, view)
        if self.source is not None and source is not self.source:
            view.choices = {"x": self.source.columns, "y": self.source.columns}
        self.shown = asdict(self.controls), self.source
        view.values = {name: value for name, value in now.items() if name != "points"}
        view.texts |= {f"{name}-value": text for name, text in self.controls.readings().items()}
        view.more = bool(self.stale)
        return view

    def _show(self, in_view: Collection[int], view: View) -> None:
        for i in sorted(self.stale.intersection(in_view)):
            self.stale.remove(i)
            self.parts[i].show(self.data, self.controls, view)

    def _act(self, name: str, value: Any) -> None:
        controls = self.controls
        match name:
            case _ if name in RANGES:
                controls.slide(name, value)
            case "data" if value in DATA and (value != "table" or self.source):
                controls.data = value
            case "x" | "y" if self.source and value in self.source.columns:
                setattr(controls, name, value)
            case "point" if controls.data == "drawn":
                controls.points.append((round(float(value[0]), 3), round(float(value[1]), 3)))
            case "undo":
                del controls.points[-1:]
            case "clear":
                controls.points.clear()
            case "resample":
                controls.seed += 1
            case "shuffle":
                controls.shuffles += 1
            case "restore":
                controls.shuffles = 0
            case "unpaired":
                controls.unpaired = bool(value)
            case "reset":
                for each in Similarity.reads:
                    setattr(controls, each, getattr(Controls(), each))
            case "upload":
                self._open(self._uploaded(**value))

    def _uploaded(self, name: str, size: int, content: str) -> Source:
        """The page sends no content when the size is over the limit."""
        if size > UPLOAD_BYTES:
            raise ValueError(
                f"{name} is {size / 1e6:,.1f} MB, and the limit for an upload is {UPLOAD_BYTES / 1e6:.0f} MB. "
                "Open it from the terminal instead, with hsic explore FILE."
            )
        table = read_table(base64.b64decode(content), None, self.upload_options, name=name)
        return Source(table, name, self.upload_options)

    def _open(self, source: Source) -> None:
        self.source, self.controls.data = source, "table"
        self.controls.x, self.controls.y = source.columns[:2]

    def _data(self) -> Data:
        controls = self.controls
        if controls.data == "table" and self.source is not None:
            return self.source.pair(controls.x, controls.y)
        if controls.data == "drawn":
            return drawn(controls.points)
        return example(controls.data, controls.n, controls.noise, controls.seed)

    def _use(self, data: Data, view: View) -> None:
        self.data = data
        kind = self.controls.data if self.controls.data in ("drawn", "table") else "example"
        notes = [*data.notes, *(data.adaptive.notes if data.enough and kind == "table" else ())]
        too_few = f"A test needs at least {MIN_ROWS} points, and there {'is' if data.n == 1 else 'are'} {data.n}."
        view.texts |= {
            "notes": "\n".join(notes),
            "too-few": "" if data.enough else too_few + " Click in the first chart to add some." * (kind == "drawn"),
            "x-name": data.names[0],
            "y-name": data.names[1],
            "python": data.python() if data.enough else "",
        }
        view.flags["kind"] = kind
