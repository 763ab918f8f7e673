"""A site and a stand-in pole on loopback, with what systemd would do for them."""

import contextlib
import itertools
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from irispole.delivery.route import Route
from irispole.operate.status import gather
from irispole.protocol import keys
from support.command import COMMAND, irispole
from support.waiting import wait_for

POLE = [sys.executable, str(Path(__file__).with_name("pole.py"))]
RESTART_S = 0.5
KILLS = int(os.environ.get("IRISPOLE_KILLS", "2"))


def let_pass(seconds):
    """Only where the passing of time is itself what is tested, such as an eye growing stale."""
    time.sleep(seconds)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def record_walk(folder, frame_px=2048, *options):
    """One quick walker, as a compact recording."""
    irispole(
        "synth",
        "--out",
        folder / "frames",
        "--speed=2",
        "--no-mishaps",
        f"--frame-px={frame_px}",
        "--seed=77",
        *options,
    )
    irispole("record", folder / "frames", "--out", folder / "walk.irisrec")
    shutil.rmtree(folder / "frames")
    return folder / "walk.irisrec"


class Unit:
    """Restart=always."""

    def __init__(self, command, folder, name, **environment):
        self.statuses, self.log, self._stopping = [], folder / f"{name}.log", threading.Event()
        self._command, self._options = (
            list(map(str, command)),
            {"cwd": folder, "env": os.environ | environment},
        )
        self._start()
        self._thread = threading.Thread(target=self._supervise)
        self._thread.start()

    def _start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stderr=log, stdout=log, **self._options)

    def _supervise(self):
        while True:
            self.statuses.append(self.process.wait())
            if self._stopping.wait(RESTART_S):
                return
            self._start()

    def kill(self):
        process = self.process
        process.kill()
        process.wait()

    def close(self):
        self._stopping.set()
        deadline_s = time.monotonic() + 5
        while self._thread.is_alive():
            self.process.terminate() if time.monotonic() < deadline_s else self.process.kill()
            self._thread.join(0.5)


class Cable:
    """Forwards a port. While cut it drops nothing and passes nothing, as a dead switch would.

    `bits_per_s` slows what goes to the far end.
    """

    def __init__(self, far_port):
        self.cut, self.seen, self._far_port, self._closing = False, bytearray(), far_port, False
        self.bits_per_s, self.connections = None, 0
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._thread = threading.Thread(target=self._forward)
        self._thread.start()

    def _forward(self):
        peers = {}
        while not self._closing:
            if self.cut:
                time.sleep(0.02)
                continue
            for ready in select.select([self._server, *peers], [], [], 0.02)[0]:
                if ready is self._server:
                    near = self._server.accept()[0]
                    try:
                        far = socket.create_connection(("127.0.0.1", self._far_port))
                        peers |= {near: far, far: near}
                        self.connections += 1
                    except OSError:
                        near.close()
                elif ready in peers:
                    with contextlib.suppress(OSError):
                        slow = self.bits_per_s and ready.getsockname()[1] == self.port
                        if data := ready.recv(self.bits_per_s // 400 if slow else 2**16):
                            time.sleep(8 * len(data) / self.bits_per_s if slow else 0)
                            self.seen += data if len(self.seen) < 2**20 else b""
                            peers[ready].sendall(data)
                            continue
                    peers.pop(other := peers.pop(ready)).close()
                    other.close()
        for each in (self._server, *peers):
            each.close()

    def close(self):
        self._closing = True
        self._thread.join()


class SmallDisk:
    """A folder, moved onto a real file system of a few megabytes in a mount namespace of its own."""

    def __init__(self, folder, megabytes=16):
        mount = f'mount -t tmpfs -o size={megabytes}m,mode=700 none "$0"'
        script = f'cd "$0" && {mount} && cp -a . "$0" && echo && cat'
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline(), "this test needs user namespaces"
        self.view = Path(f"/proc/{self._holder.pid}/root{folder}")  # the folder, from outside
        self.enter = [
            *("nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"),
            *("env", f"--chdir={folder.parent}"),
        ]

    def fill(self):
        with pytest.raises(OSError, match="No space left"), (self.view / "ballast").open("ab", 0) as file:
            file.writelines(itertools.repeat(bytes(4096)))

    def free(self):
        (self.view / "ballast").unlink()

    def close(self):
        self._holder.communicate()


class Rig(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.site, self.run, self.data = (folder / name for name in ("", "site", "run", "data"))
        self.port, self.units = free_port(), {}
        self.site_view, self.enter = self.site, []
        self.cable = self.enter_context(contextlib.closing(Cable(self.port)))
        (self.site / "poles").mkdir(parents=True)
        keys.generate(self.site, "matcher")
        self.route = self.enrol("gate", self.data / "keys")
        settings = {
            "pole": {"run_folder": "run", "data_folder": "data"},
            "delivery": {"matcher": f"tcp://127.0.0.1:{self.cable.port}"},
        }
        (folder / "pole.yaml").write_text(json.dumps(settings))
        self.config = "--config", folder / "pole.yaml"

    def enrol(self, name, folder):
        shutil.copy(keys.generate(folder, "pole"), self.site / "poles" / f"{name}.key")
        shutil.copy(self.site / "matcher.key", folder)
        return Route.of(f"tcp://127.0.0.1:{self.port}", folder)

    def small_disk(self, folder):
        """For the site's folder or the pole's, before anything starts."""
        disk = self.enter_context(contextlib.closing(SmallDisk(folder)))
        self.enter, self.site_view = disk.enter, disk.view if folder == self.site else self.site
        return disk

    def start(self, name, *arguments, **environment):
        if name == "receive":
            command = [*COMMAND, name, self.site, f"--listen=tcp://127.0.0.1:{self.port}"]
        else:
            command = [*POLE, name, *self.config]
        unit = Unit([*self.enter, *command, *arguments], self.folder, name, **environment)
        self.units[name] = self.enter_context(contextlib.closing(unit))
        return unit

    def start_pole(self, walk, *arguments, **environment):
        shutil.copy(walk, self.folder / "walk.irisrec")
        for name in ("segmentd", "detectd"):
            self.start(name, *arguments, **environment)

    @property
    def status(self):
        return gather(self.run, deciding="doord" in self.units)

    def received(self, folder="**"):
        return list(self.site_view.glob(f"{folder}/*-*.json"))

    def fleet(self):
        return json.loads(wait_for(lambda: next(self.site_view.glob("poles.json"), None)).read_text())

    def spooled(self):
        path = self.folder / "spooled"
        return path.read_text().split() if path.exists() else []
