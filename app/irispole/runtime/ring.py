"""The only backlog between the daemons."""

from __future__ import annotations

import threading
from collections import deque

from irispole.runtime.messages import End, Message, SharpEye, Tick


class Ring:
    """Holds the newest eyes. A tick takes no slot: only the latest is kept, for when the eyes run out.

    That loses nothing, since each eye's own frame number also tells how far the stream has come.
    """

    def __init__(self, slots: int) -> None:
        self._eyes: deque[SharpEye] = deque(maxlen=slots)
        self._mark: Tick | End | None = None
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._eyes)

    def put(self, message: Message) -> bool:
        """True if the oldest eye was dropped to make room."""
        with self._changed:
            dropped = isinstance(message, SharpEye) and len(self._eyes) == self._eyes.maxlen
            if isinstance(message, SharpEye):
                self._eyes.append(message)
                self._mark = None
            else:
                self._mark = message
            self._changed.notify_all()
            return dropped

    def wait_for_room(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: len(self._eyes) != self._eyes.maxlen, timeout_s)

    def get(self, timeout_s: float) -> Message | None:
        with self._changed:
            self._changed.wait_for(lambda: self._eyes or self._mark, timeout_s)
            if self._eyes:
                self._changed.notify_all()
                return self._eyes.popleft()
            mark, self._mark = self._mark, None
            return mark
