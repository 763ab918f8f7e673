"""The pole as an OSDP card reader on a serial port, with the secure channel required."""

from __future__ import annotations

import logging
import select
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import osdp
import serial

from irispole.core import clock
from irispole.core.config import DoorSettings
from irispole.core.errors import IrispoleError, UsageError
from irispole.door import panel_key
from irispole.door.cards import CardRead

_AT_ONCE_S = 0.5  # a panel polls each reader several times a second
_SILENT_S = 2.0
_REFRESH_S, _REOPEN_S = 0.04, 1.0  # libosdp asks to be called every 50 ms
_ACK, _NAK = (0, None), (-1, None)
_CAPABILITIES = [
    (osdp.Capability.CardDataFormat, 1, 1),
    (osdp.Capability.LEDControl, 1, 1),
    (osdp.Capability.AudibleControl, 1, 1),
]
# Panels expect these to be acknowledged, though the pole has no lamp or buzzer to work.
_HARMLESS = (osdp.Command.LED, osdp.Command.Buzzer)
log = logging.getLogger(__name__)

Answer = tuple[int, dict[str, Any] | None]


class SerialChannel(osdp.Channel):  # type: ignore[misc]
    """libosdp calls it from C, where an exception would be lost, so `wait` raises any failure later."""

    def __init__(self, port: str, baud: int) -> None:
        super().__init__()
        self._port = serial.Serial(port, baud, timeout=0, write_timeout=_AT_ONCE_S, exclusive=True)
        self._failure: OSError | None = None
        self.written_s = clock.now_s()

    def wait(self, timeout_s: float) -> None:
        if self._failure:
            raise self._failure
        select.select([self._port], [], [], timeout_s)

    def read(self, max_bytes: int) -> bytes:
        try:
            return bytes(self._port.read(max_bytes))
        except OSError as error:
            self._failure = error
            return b""

    def write(self, buf: bytes) -> int:
        self.written_s = clock.now_s()
        try:
            return int(self._port.write(buf) or 0)
        except OSError as error:
            self._failure = error
            return -1

    def flush(self) -> None:
        """Nothing is held back."""

    def close(self) -> None:
        self._port.close()


@dataclass
class _Offer:
    read: CardRead
    deadline_s: float
    taken: bool = False
    ended: threading.Event = field(default_factory=threading.Event)


class OsdpReader:
    """Serves the bus on a thread of its own. It keeps trying a port or a key that is missing."""

    def __init__(self, settings: DoorSettings, key_folder: Path) -> None:
        self._settings, self._key_folder = settings, key_folder
        self.connected = False  # the panel is polling, over the secure channel
        self._offer: _Offer | None = None
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="osdp", daemon=True)
        self._thread.start()

    def present(self, read: CardRead, deadline_s: float) -> bool:
        """True once the panel has been sent it. After False it never will be."""
        if not self.connected:
            return False
        offer = self._offer = _Offer(read, min(deadline_s, clock.now_s() + _AT_ONCE_S))
        offer.ended.wait(offer.deadline_s - clock.now_s())
        with self._lock:
            self._offer = None
            return offer.taken

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        told = None
        while not self._closing.is_set():
            try:
                self._serve(panel_key.read(self._key_folder))
            except (UsageError, OSError) as error:
                if str(error) != told:
                    log.error("no card read can reach the panel: %s", told := str(error))
                self._closing.wait(_REOPEN_S)
            finally:
                self.connected = False

    def _serve(self, key: bytes) -> None:
        channel = SerialChannel(self._settings.port, self._settings.baud)
        try:
            device = _device(self._settings.address, channel, _answer, osdp.LibFlag.EnforceSecure, key)
            while not self._closing.is_set():
                channel.wait(_REFRESH_S)
                with self._lock:
                    self._refresh(device)
                connected = device.is_sc_active() and clock.now_s() - channel.written_s < _SILENT_S
                if connected != self.connected:
                    log.warning("%s the panel", "reached" if connected else "lost")
                self.connected = connected
        finally:
            channel.close()

    def _refresh(self, device: Any) -> None:
        """libosdp would keep a read for ever, for a panel that returns. So it has each for one call only."""
        offer = self._offer
        if not offer or offer.taken or clock.now_s() > offer.deadline_s or not device.is_sc_active():
            device.refresh()
            return
        event = {
            "event": osdp.Event.CardRead,
            "reader_no": 0,
            "direction": 0,
            "format": osdp.CardFormat.Wiegand,
            "length": offer.read.bits,
            "data": offer.read.data,
        }
        submitted = device.submit_event(event)
        device.refresh()
        if submitted and not device.flush_events():
            offer.taken = True
            offer.ended.set()


def pair(settings: DoorSettings, patience_s: float) -> bytes:
    """Waits in OSDP's install mode for the panel to set a key. Anyone on the bus can read that exchange."""
    offered: list[bytes] = []

    def answer(command: dict[str, Any]) -> Answer:
        if command["command"] != osdp.Command.Keyset:
            return _answer(command)
        offered.append(command["data"])
        return _NAK if panel_key.is_guessable(command["data"]) else _ACK

    try:
        channel = SerialChannel(settings.port, settings.baud)
    except OSError as error:
        raise UsageError(f"{error.strerror or error}; if doord is running, stop it first") from None
    try:
        device = _device(settings.address, channel, answer, osdp.LibFlag.InstallMode, None)
        deadline_s = time.monotonic() + patience_s
        while not offered:
            if time.monotonic() > deadline_s:
                raise IrispoleError(
                    f"the panel set no key in {patience_s:g} s; check its address and baud rate"
                )
            channel.wait(_REFRESH_S)
            device.refresh()
    finally:
        channel.close()
    return panel_key.parse(offered[0].hex(), "the key that the panel set")


def _device(
    address: int,
    channel: SerialChannel,
    answer: Callable[[dict[str, Any]], Answer],
    flag: int,
    key: bytes | None,
) -> Any:
    """The library's core, without its wrapper's thread, which sleeps, or its queue, which only grows."""
    info = osdp.PDInfo(address, channel, scbk=key, flags=[flag])
    core = osdp.PeripheralDevice(info, osdp.PDCapabilities(_CAPABILITIES), osdp.LogLevel.Emergency).ctx
    core.set_command_callback(answer)
    return core


def _answer(command: dict[str, Any]) -> Answer:
    """A new key, address or baud rate is refused: it would be forgotten at the next start."""
    if command["command"] == osdp.Command.Status:
        return 0, command  # with every flag clear
    return _ACK if command["command"] in _HARMLESS else _NAK
