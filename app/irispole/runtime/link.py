"""The two ends of the ZeroMQ socket between the daemons.

ZeroMQ keeps the oldest messages and loses queued ones when a peer dies. So its queues are short,
the ring is the only backlog, and sequence numbers show every loss.
"""

from __future__ import annotations

import threading
from pathlib import Path

import zmq

from irispole.core.errors import UsageError
from irispole.runtime import messages
from irispole.runtime.health import Health
from irispole.runtime.messages import End, Message, SharpEye
from irispole.runtime.ring import Ring

POLL_S = 0.05  # how soon any wait notices that the daemon should stop
_QUEUE_MESSAGES = 48
_LONGEST_FOLDER = 98


def address_in(folder: Path) -> str:
    """The folder must be closed to other users."""
    if len(str(folder).encode()) > _LONGEST_FOLDER:
        raise UsageError(f"the path {folder} is too long to hold a socket; choose a shorter one")
    return f"ipc://{folder}/eyes"


class Sender:
    def __init__(self, address: str, lossless: bool, stop: threading.Event, sequence: int = 0) -> None:
        self._lossless, self._stop = lossless, stop
        self.sequence = sequence  # how many eyes have been sent
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUSH)
        self._socket.sndhwm = _QUEUE_MESSAGES
        self._socket.reconnect_ivl = 10
        self._socket.connect(address)

    def send(self, message: Message) -> bool:
        """False if segmentd is not taking messages and this one was dropped."""
        data = messages.encode(message, self.sequence)
        while True:
            try:
                self._socket.send(data, zmq.NOBLOCK)
            except zmq.Again:
                if self._stop.is_set() or not (self._lossless or isinstance(message, End)):
                    return False
                self._socket.poll(round(1000 * POLL_S), zmq.POLLOUT)
            else:
                self.sequence += isinstance(message, SharpEye)
                return True

    def close(self, drain: bool) -> None:
        self._context.destroy(linger=-1 if drain else 0)


class RingFeeder:
    """Moves messages into the ring on a thread of its own, however busy the worker is."""

    def __init__(self, address: str, ring: Ring, lossless: bool, health: Health) -> None:
        self._ring, self._lossless, self._health = ring, lossless, health
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PULL)
        self._socket.rcvhwm = _QUEUE_MESSAGES
        self._socket.maxmsgsize = messages.MOST_BYTES
        self._socket.bind(address)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._receive, name="feeder", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._context.destroy(linger=0)

    def _receive(self) -> None:
        health = self._health
        expected, due = int(health.level("sequence")), health.total("eyes")
        while not self._closing.is_set():
            if (self._lossless and not self._ring.wait_for_room(POLL_S)) or not self._socket.poll(
                round(1000 * POLL_S)
            ):
                continue
            try:
                message, sequence = messages.decode(self._socket.recv())
            except messages.MalformedError:
                self._health.count("link", "malformed")
                continue
            if sequence > expected:
                health.count("eyes", "lost_in_transit", sequence - expected)
            due += max(sequence - expected, 0) + isinstance(message, SharpEye)
            expected = sequence + isinstance(message, SharpEye)
            # With these two, the next run can count what was lost with this one.
            health.set_level("sequence", expected)
            health.set_level("eyes_due", due)
            if self._ring.put(message):
                self._health.count("eyes", "ring_overflow")
            if isinstance(message, End):
                return
