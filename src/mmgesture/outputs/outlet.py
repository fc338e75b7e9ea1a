"""Keeping a slow output from holding up recognition."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from mmgesture.recognition.spotter import Event

log = logging.getLogger(__name__)

_WAITING_EVENTS, _FAREWELL_S = 1000, 2.0


class Outlet:
    """Calls `send` from a thread of its own. `on_broken` is called if that fails."""

    def __init__(self, send: Callable[[Event], None], on_broken: Callable[[], None]) -> None:
        self._send, self._on_broken = send, on_broken
        self._waiting, self._dropped = queue.Queue[Event | None](_WAITING_EVENTS), 0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def __call__(self, event: Event) -> None:
        try:
            self._waiting.put_nowait(event)
        except queue.Full:
            self._dropped += 1

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(_FAREWELL_S)
        if self._dropped:
            log.warning("an output was too slow, and missed %d events.", self._dropped)

    def _work(self) -> None:
        try:
            for event in iter(self._waiting.get, None):
                self._send(event)
        except OSError as error:
            log.warning("events cannot be written: %s.", error.strerror)
            self._on_broken()
