"""A site and a stand-in pole on loopback, with what systemd would do for them."""

import contextlib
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

from irispole.delivery.courier import Route
from irispole.operate.status import gather
from irispole.protocol import keys
from support.command import COMMAND, irispole

POLE = [sys.executable, str(Path(__file__).with_name("pole.py"))]
RESTART_S = 0.5


def wait_for(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"not within {timeout_s} s"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def record_walk(folder, frame_px=2048):
    """One quick walker, as a compact recording."""
    irispole(
        "synth",
        "--out",
        folder / "frames",
        "--speed=2",
        "--no-mishaps",
        f"--frame-px={frame_px}",
        "--seed=77",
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
    """Forwards a port. While cut it drops nothing and passes nothing, as a dead switch would."""

    def __init__(self, far_port):
        self.cut, self.seen, self._far_port, self._closing = False, bytearray(), far_port, False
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
                    except OSError:
                        near.close()
                elif ready in peers:
                    with contextlib.suppress(OSError):
                        if data := ready.recv(2**16):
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


class Rig(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.site, self.run, self.data = (folder / name for name in ("", "site", "run", "data"))
        self.port, self.units = free_port(), {}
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

    def start(self, name, *arguments, **environment):
        if name == "receive":
            command = [*COMMAND, name, self.site, f"--listen=tcp://127.0.0.1:{self.port}"]
        else:
            command = [*POLE, name, *self.config]
        unit = Unit([*command, *arguments], self.folder, name, **environment)
        self.units[name] = self.enter_context(contextlib.closing(unit))
        return unit

    def start_pole(self, walk, *arguments, **environment):
        shutil.copy(walk, self.folder / "walk.irisrec")
        for name in ("segmentd", "detectd"):
            self.start(name, *arguments, **environment)

    @property
    def status(self):
        return gather(self.run)

    def received(self, folder="**"):
        return list(self.site.glob(f"{folder}/*-*.json"))

    def spooled(self):
        path = self.folder / "spooled"
        return path.read_text().split() if path.exists() else []
