"""`irispole hil` against a stand-in pole, behind OpenSSH with the image's own configuration."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from irispole.core.bundle import Bundle
from irispole.wiring.platform import DPU_CORES
from irispole_models import catalogue
from irispole_models.quant.integer import IntegerGraph
from support.command import COMMAND, irispole, lines
from support.rig import Cable, free_port, wait_for

UNITS = "irispole@segmentd.service irispole@detectd.service"
STOPPED_AND_RESTORED = [
    "systemctl start irispole-accept.service",
    f"systemctl stop {UNITS}",
    f"systemctl start {UNITS}",
]


@pytest.fixture(scope="module")
def suite(walk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    shutil.copy(walk, folder / "a walk's start.irisrec")
    (folder / "irispole.yaml").write_text("sensor: {frame_rate_fps: 15}")  # which a busy PC can keep up
    irispole("hil", folder, "--refresh")
    return folder


class Bench(ExitStack):
    def __init__(self, folder, rootfs, programs, key):
        super().__init__()
        self.folder, self.ram, self.out, self.lab = (folder / name for name in ("", "ram", "out", "lab.yaml"))
        self.ram.mkdir()
        (folder / "share/models").mkdir(parents=True)
        for task in DPU_CORES:
            shutil.copy(catalogue.shipped(task, "default"), folder / f"share/models/{task}.irismodel")
        python = f"PYTHONPATH={rootfs}/site-packages exec {sys.executable}"
        programs.add("irispole", f'{python} {Path(__file__).with_name("stand_in.py")} {folder} "$@"')
        programs.add("irispole-identify", f"{python} {rootfs}/usr/bin/irispole-identify {folder}/share")
        programs.add("python3", f'exec {sys.executable} -I -S "$@"')
        programs.add("systemctl")
        programs.add("switch")
        self.build = folder / "build.json"
        self.build.write_bytes(subprocess.check_output([programs.folder / "irispole-identify"]))

        self.port = self._serve(rootfs, key, f"PATH={programs.path} HOME={folder} TMPDIR={self.ram}")
        self.cable = self.enter_context(closing(Cable(self.port)))
        main = {
            "options": {"update_file": str(folder / "update.raucb")},
            "resources": {
                "NetworkService": {
                    "address": "127.0.0.1",
                    "port": self.cable.port,
                    "username": getpass.getuser(),
                }
            },
            "drivers": {
                "SSHDriver": {"keyfile": str(key), "connection_timeout": 5.0},
                "ExternalPowerDriver": {
                    f"cmd_{to}": f"{programs.folder}/switch {to}" for to in ("on", "off", "cycle")
                },
            },
        }
        self.lab.write_text(json.dumps({"targets": {"main": main}}))

    def _serve(self, rootfs, key, environment):
        port = free_port()
        options = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": key,
            "AuthorizedKeysFile": f"{key}.pub",
            "AllowUsers": getpass.getuser(),
            "StrictModes": "no",
            "PidFile": "none",
            "SetEnv": environment,
        }
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        command = [
            "/usr/sbin/sshd",
            "-D",
            "-E",
            self.folder / "sshd.log",
            "-f",
            rootfs / "etc/ssh/irispole_sshd_config",
        ]
        server = self.enter_context(subprocess.Popen([*command, *(f"-o{k}={v}" for k, v in options.items())]))
        self.callback(server.terminate)

        def listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        wait_for(listening, 10)
        return port

    def arguments(self, suite):
        return ["hil", suite, "--lab", self.lab, "--out", self.out]

    def failures(self):
        cases = ElementTree.parse(self.out / "junit.xml").iter("testcase")
        return {case.get("name"): failure.get("message") for case in cases for failure in case}


@pytest.fixture
def bench(tmp_path, rootfs, programs, ssh_key):
    with Bench(tmp_path, rootfs, programs, ssh_key) as bench:
        yield bench


def add_rauc(programs, bench, next_slot):
    """Slot A runs until the power is cycled."""
    slot = bench.folder / "slot"
    slot.write_text("A")
    programs.add("rauc", f"""echo "RAUC_SYSTEM_BOOTED_BOOTNAME='$(cat {slot})'" """)
    programs.add("switch", f"echo {next_slot} >{slot}")


def test_a_good_pole_passes_and_is_left_as_it_was(bench, suite, programs):
    result = irispole(*bench.arguments(suite), "--build", bench.build)
    assert "ok    networks give the simulator's bytes" in result.stdout
    assert bench.failures() == {}
    assert programs.calls("systemctl") == STOPPED_AND_RESTORED
    assert [path.name for path in bench.ram.iterdir()] == ["irispole-hil.lock"]

    hashes = {
        p.get("name"): p.get("value") for p in ElementTree.parse(bench.out / "junit.xml").iter("property")
    }
    assert hashes.items() > json.loads(bench.build.read_text())["sha256"].items()
    assert {"software", "models/detector.irismodel", "configuration"} < hashes.keys()
    table = (bench.out / "timing.md").read_text()
    for run in ("paced", "stressed"):
        summary = json.loads((bench.out / run / "summary.json").read_text())
        assert summary["patterns"] > 0
        assert [line["person"] for line in lines(bench.out / run / "decisions.jsonl")] == ["walker 0"]
        assert sum(summary["deliveries"].values()) > 0 == summary["undelivered"]
        assert "| Detection | {count} | {mean_ms:.2f} |".format_map(summary["stages"]["detect"]) in table


def test_a_changed_model_is_named(bench, suite, programs):
    path = bench.folder / "share/models/segmenter.irismodel"
    bundle = Bundle.read(path)
    graph = IntegerGraph.from_bundle(bundle)
    last = list(graph.weights)[-1]
    weights = graph.weights | {last: graph.weights[last]._replace(values=graph.weights[last].values // 2)}
    replace(bundle, files=bundle.files | replace(graph, weights=weights).files()).write(path)
    irispole(*bench.arguments(suite), "--build", bench.build, status=1)
    assert "another models/segmenter.irismodel" in bench.failures()["build is the one expected"]
    assert programs.calls("systemctl stop") == []

    shutil.rmtree(bench.out)
    irispole(*bench.arguments(suite), status=1)
    problem = bench.failures()["networks give the simulator's bytes"]
    assert "eye: segmenter: the same pixels gave different outputs" in problem
    assert "detector" not in problem


def test_a_different_decision_is_named(bench, suite, tmp_path):
    copy = shutil.copytree(suite, tmp_path / "suite")
    decisions = copy / "reference/decisions.jsonl"
    decisions.write_text(decisions.read_text().replace("walker 0", "someone else"))
    irispole(*bench.arguments(copy), status=1)
    assert "someone else" in bench.failures()["decisions and geometry are the simulator's"]


def test_a_dropped_frame_and_a_wrong_pixel_are_named(bench, suite, programs):
    for fault in ("stall", "flip"):
        (bench.folder / fault).touch()
    result = irispole(*bench.arguments(suite), status=1)
    assert "frames were dropped, from recording 0, frame 4" in result.stdout
    failures = bench.failures()
    assert "1 of the test pattern's pixels are wrong" in failures.pop("test pattern through the grabber")
    assert list(failures) == ["paced replay dropped nothing", "stressed replay dropped nothing"]
    assert programs.calls("systemctl") == STOPPED_AND_RESTORED


def test_a_pole_that_loses_the_connection_restores_its_own_service(bench, suite, programs):
    with subprocess.Popen([*COMMAND, *bench.arguments(suite)], stdout=subprocess.PIPE, text=True) as run:
        wait_for(lambda: programs.calls("irispole replay"))
        bench.cable.close()
        assert "the connection to 127.0.0.1 was lost" in run.communicate(timeout=60)[0]
    assert run.returncode == 1
    assert list(bench.failures()) == ["suite ran and came back"]
    wait_for(lambda: not list(bench.ram.glob("*/")))
    assert programs.calls("systemctl") == STOPPED_AND_RESTORED


def test_a_pole_that_cannot_be_reached_is_a_failed_check(bench, suite):
    bench.cable.close()
    irispole(*bench.arguments(suite), status=1)
    assert "Connection refused" in bench.failures()["connection"]


@pytest.mark.parametrize(("next_slot", "failed"), [("A", "update"), ("B", "build is the one expected")])
def test_an_update_must_stay_and_be_the_expected_build(bench, suite, programs, next_slot, failed):
    add_rauc(programs, bench, next_slot)
    (bundle := bench.folder / "new.raucb").write_bytes(b"bundle")
    bench.build.write_text('{"format_version": 1, "sha256": {"software": "00"}}')
    irispole(*bench.arguments(suite), "--install", bundle, "--build", bench.build, status=1)
    assert list(bench.failures()) == [failed]
    steps = [call for call in programs.calls() if call.startswith(("rauc install", "switch"))]
    assert steps == [f"rauc install {bench.folder}/update.raucb", "switch cycle"]
    assert not (bench.folder / "update.raucb").exists()


def test_references_change_only_when_asked(suite, tmp_path):
    copy, lab = shutil.copytree(suite, tmp_path / "suite"), tmp_path / "lab.yaml"
    lab.write_text("targets: {}")
    arguments = "hil", copy, "--lab", lab, "--out", tmp_path / "out"
    (copy / "irispole.yaml").write_text("filter: {least_focus: 1}")
    assert "irispole.yaml has changed" in irispole(*arguments, status=2).stderr
    irispole("compare", suite / "reference", copy / "reference")

    irispole("hil", copy, "--refresh", "--models", tmp_path, status=1)
    irispole("compare", suite / "reference", copy / "reference")

    irispole("hil", copy, "--refresh")
    assert (
        "only in the second" in irispole("compare", suite / "reference", copy / "reference", status=1).stdout
    )
    assert "no target named main" in irispole(*arguments, status=2).stderr
