"""Aravis broadcasts as it looks for cameras, so all that loads it runs in a network with only loopback."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Network(ExitStack):
    """A namespace of its own. Its processes end with it."""

    def __init__(self):
        super().__init__()
        keep_open = "ip link set lo up && echo up && exec cat"
        holder = self._spawn(["unshare", "--net", "--map-root-user", "sh", "-c", keep_open])
        assert holder.stdout.readline() == "up\n"
        devices = Path(f"/proc/{holder.pid}/net/dev").read_text().splitlines()[2:]
        assert [line.partition(":")[0].strip() for line in devices] == ["lo"]
        self._enter = ["nsenter", f"--target={holder.pid}", "--net", "--user", "--preserve-credentials"]

    def start(self, *command, raw_sockets=False, **options):
        """Without raw sockets, Aravis receives as it does for an ordinary user."""
        limit = [] if raw_sockets else ["setpriv", "--bounding-set=-net_raw"]
        return self._spawn([*self._enter, *limit, *map(str, command)], **options)

    def _spawn(self, command, **options):
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
        )
        self.enter_context(process)
        self.callback(process.send_signal, signal.SIGKILL)
        return process

    def plug_in(self, lost_share=0.0, frames=()):
        """Aravis's fake camera, at 127.0.0.1. Killing it unplugs it."""
        camera = self.start(sys.executable, HERE / "fake_camera.py", lost_share, *frames)
        assert camera.stdout.readline() == "ready\n"
        return camera


@pytest.fixture
def network():
    with Network() as network:
        yield network
