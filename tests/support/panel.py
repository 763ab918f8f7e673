"""A door's panel: libosdp's own control panel, at the far end of a pty."""

import contextlib
import os
import select
import threading
import tty

import osdp

from irispole.core import clock

# libosdp's panel waits five to ten minutes before it tries a reader again. This one is restarted instead.
RESTART_S = 1.5


class Cable(osdp.Channel):
    """`port` is the pole's end."""

    def __init__(self):
        super().__init__()
        self.near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self.near, False)
        self.port, self.seen = os.ttyname(self._far), bytearray()

    def read(self, max_bytes):
        with contextlib.suppress(BlockingIOError):
            self.seen += (data := os.read(self.near, max_bytes))
            return data
        return b""

    def write(self, buf):
        with contextlib.suppress(BlockingIOError):
            return os.write(self.near, buf)
        return len(buf)

    def flush(self):
        pass

    def close(self):
        os.close(self.near)
        os.close(self._far)


class Panel:
    """`reads` gets the bit count and data of each card read, and `read_s` when it came."""

    def __init__(self, cable, key, flags=(osdp.LibFlag.EnforceSecure,)):
        self.reads, self.read_s, self.secure, self.starts, self.paused = [], [], False, 0, False
        self._cable, self._info = cable, osdp.PDInfo(0, cable, scbk=key, flags=list(flags))
        self._closing, self._commands, self.sent = False, [], 0
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def command(self, **command):
        self._commands.append(command)

    def _event(self, _reader, event):
        if event["event"] == osdp.Event.CardRead:
            self.read_s.append(clock.now_s())
            self.reads.append((event["length"], event["data"]))
        return 0

    def _run(self):
        while not self._closing:
            while self._cable.read(4096):
                pass
            core = osdp.ControlPanel([self._info], osdp.LogLevel.Emergency).ctx
            core.set_event_callback(self._event)
            self.starts += 1
            heard, heard_s = len(self._cable.seen), clock.now_s()
            while not self._closing and clock.now_s() - heard_s < RESTART_S:
                select.select([] if self.paused else [self._cable.near], [], [], 0.01)
                if self.paused:
                    heard_s = clock.now_s()
                    continue
                if self._commands and self.secure:
                    core.submit_command(0, self._commands.pop(0))
                    self.sent += 1
                core.refresh()
                self.secure = bool(core.sc_status())
                if self.secure and len(self._cable.seen) > heard:
                    heard, heard_s = len(self._cable.seen), clock.now_s()
            self.secure = False

    def close(self):
        self._closing = True
        self._thread.join()
