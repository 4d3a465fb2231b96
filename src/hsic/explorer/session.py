"""One open page: from its controls to what it shows, with long work kept out of the way of short."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from markupsafe import escape

from hsic.explorer.advice import REFUSALS, in_page_terms
from hsic.explorer.controls import Controls
from hsic.runtime.progress import reporting
from hsic.runtime.remedies import message_of
from hsic.runtime.threads import own_threads

Slots: TypeAlias = Mapping[str, str]
"""The content of the page's elements, by their `data-slot`. It is text, unless a template made it."""

_PATIENCE = 0.3
"""Seconds after which work reports its progress, and is given up once it is out of date. Shorter work is finished, so
that a slider which is being dragged shows something."""
_PAUSE = 0.15
"""Seconds for which the controls must rest before panels that are out of view catch up."""


@dataclass(frozen=True)
class Panel:
    name: str
    """The page's elements with this `data-panel` fade while it is out of date."""
    reads: tuple[str, ...]
    """The controls that it must be shown again for."""
    show: Callable[[Controls], Slots]
    details: tuple[str, ...] = ()
    """Further such controls, which leave its long work valid and so do not interrupt it."""
    sketch: Callable[[Controls], Slots] | None = None
    """What can be shown ahead of the long work."""

    def slots(self, controls: Controls, sketch: bool = False) -> Slots:
        """What `show` or `sketch` gives, or else why not, in the slot NAME-problem."""
        try:
            return (self.sketch if sketch and self.sketch else self.show)(controls)
        except REFUSALS as refusal:
            return {f"{self.name}-problem": in_page_terms(message_of(refusal))}
        except Exception:
            logging.getLogger(__name__).exception("The explorer could not show its %s.", self.name)
            return {f"{self.name}-problem": "Something went wrong. The terminal has the details."}


def _differ(old: Controls | None, new: Controls, names: Sequence[str]) -> bool:
    return old is None or any(getattr(old, name) != getattr(new, name) for name in names)


class _Superseded(BaseException):
    """Like KeyboardInterrupt, it must pass any handler in the work that it stops."""


class Session:
    """Each lane of panels has a thread, which shows them one at a time for the latest controls."""

    def __init__(self, lanes: Sequence[Sequence[Panel]], send: Callable[[dict[str, Any]], None]) -> None:
        self._panels, self._send = [panel for lane in lanes for panel in lane], send
        self._changed = threading.Condition()
        self._controls, self._number, self._open = Controls(), 0, True
        self._updated = 0.0
        self._wanted: Collection[str] = ()
        self._in_view: Collection[str] = ()
        self._shown: dict[str, Controls] = {}
        self._slots: dict[str, dict[str, str]] = {}
        for lane in lanes:
            threading.Thread(target=self._work, args=[lane], daemon=True).start()

    def update(self, number: int, controls: Controls, wanted: Collection[str], in_view: Collection[str]) -> None:
        """Bring the `wanted` panels up to date, those `in_view` first. Replies carry the request's `number`."""
        with self._changed:
            self._number, self._controls, self._wanted, self._in_view = number, controls, wanted, in_view
            self._updated = time.monotonic()
            self._reply()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def _stale(self, panels: Sequence[Panel]) -> list[Panel]:
        wanted = [panel for panel in panels if panel.name in self._wanted]
        return [p for p in wanted if _differ(self._shown.get(p.name), self._controls, (*p.reads, *p.details))]

    def _reply(self, **more: Any) -> None:
        self._send({"number": self._number, "stale": [panel.name for panel in self._stale(self._panels)], **more})

    def _next(self, lane: Sequence[Panel]) -> tuple[Panel, Controls] | None:
        """Wait for a panel to show. None once the page has closed."""
        with self._changed:
            while self._open:
                # Of equals, the one that has waited longest goes first, so that a dragged slider moves them all.
                waiting = {name: place for place, name in enumerate(self._shown)}
                stale = sorted(self._stale(lane), key=lambda p: (p.name not in self._in_view, waiting.get(p.name, -1)))
                pause = self._updated + _PAUSE - time.monotonic()
                if stale and (stale[0].name in self._in_view or pause <= 0):
                    return stale[0], self._controls
                self._changed.wait(pause if stale else None)
        return None

    def _work(self, lane: Sequence[Panel]) -> None:
        while task := self._next(lane):
            panel, controls = task
            with suppress(_Superseded), own_threads(), reporting(self._listener(panel, controls)):
                if panel.sketch and _differ(self._shown.get(panel.name), controls, panel.reads):
                    self._deliver(panel, panel.slots(controls, sketch=True), None)
                self._deliver(panel, panel.slots(controls), controls)

    def _listener(self, panel: Panel, controls: Controls) -> Callable[[str, int, int | None], None]:
        due = time.monotonic() + _PATIENCE
        unfinished: dict[str, dict[str, Any]] = {}

        def listen(step: str, done: int, total: int | None) -> None:
            nonlocal due
            unfinished[step] = {"step": step, "done": done, "total": total}
            # Steps have steps within them, and the one with the most parts says most about the whole.
            progress = max(unfinished.values(), key=lambda each: each["total"] or 0)
            if done == total:
                del unfinished[step]
            if time.monotonic() < due:
                return
            due = time.monotonic() + _PATIENCE / 3
            with self._changed:
                if not self._open or _differ(controls, self._controls, panel.reads):
                    raise _Superseded
                self._reply(progress=progress)

        return listen

    def _deliver(self, panel: Panel, slots: Slots, controls: Controls | None) -> None:
        """Send the slots that changed. One that the panel no longer fills is emptied, so nothing old stays in view.

        A sketch comes with no `controls`, and leaves the panel out of date.
        """
        before, now = self._slots.get(panel.name, {}), {name: str(escape(each)) for name, each in slots.items()}
        with self._changed:
            self._slots[panel.name] = now
            self._shown.pop(panel.name, None)
            if controls is not None:
                self._shown[panel.name] = controls
            self._reply(slots={name: now.get(name, "") for name in before | now if now.get(name) != before.get(name)})
