"""The build scripts, run in tclsh against a stand-in for Vivado, and held to the RTL and the device tree.

The stand-in knows our module's ports. It cannot tell whether AMD's IP has the ones that we name.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from design import MODELS, ROOT, SOURCES, edited_example, filled_pins, run, yosys
from prepare_build import prepare, prepare_without_sensor

from irispole.hardware import grabber, registers

FIRST_PL_INTERRUPT = 89
SIZES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


class Build:
    def __init__(self, folder, module="4DE21FA", sensor=True, **slacks):
        self.out = folder / "out put"
        prepare(edited_example(folder, assumed="false"), filled_pins(folder), self.out)
        if not sensor:  # over what an earlier build has left
            prepare_without_sensor(self.out)
        self.result = subprocess.run(
            ["tclsh", MODELS / "vivado.tcl", ROOT / "vivado/tcl/build.tcl", module, folder, self.out],
            cwd=folder,
            env=os.environ | {"SETUP_SLACK": "0.1", "HOLD_SLACK": "0.01", "PULSE_SLACK": "0"} | slacks,
            capture_output=True,
            text=True,
        )
        self._calls = [line.split("\t") for line in (folder / "calls.tsv").read_text().splitlines()]

    def calls(self, name):
        return [words[1:] for words in self._calls if words[0] == name]

    def named(self, getter, cell):
        names = (words[-1] for words in self.calls(getter))
        return {name.split("/")[1] for name in names if name.startswith(f"{cell}/")}

    def settings(self, cell):
        words = " ".join(w[1] for w in self.calls("set_property") if w[0] == "-dict" and w[2] == cell).split()
        return {k.removeprefix("CONFIG."): v for k, v in zip(words[::2], words[1::2], strict=True)}

    def driver_of(self, pin):
        (driver,) = (source for source, sink in self.calls("connect_bd_net") if sink == pin)
        return driver


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    build = Build(tmp_path_factory.mktemp("build"))
    assert build.result.returncode == 0, build.result.stderr
    return build


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    yosys(folder, "proc; write_json modules.json")
    return json.loads((folder / "modules.json").read_text())["modules"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Reads a property of the overlay, after applying it to a tree with the labels that it needs."""
    folder = tmp_path_factory.mktemp("tree")
    for source, blob in ((ROOT / "board/fabric.dtso", "overlay"), (MODELS / "zynqmp.dts", "base")):
        assert run("dtc", "-@", "-I", "dts", "-O", "dtb", "-o", folder / blob, source) == ""
    run("fdtoverlay", "-i", "base", "-o", "tree", "overlay", cwd=folder)

    def read(name, key, kind="u"):
        words = run("fdtget", "-t", kind, folder / "tree", f"/axi/{name}", key).split()
        return [int(word) for word in words] if kind == "u" else words

    return read


def test_every_pin_named_exists_and_every_port_is_connected(build, modules):
    ports = set(modules["grabber"]["ports"])
    buses = build.named("get_bd_intf_pins", "grabber")
    assert buses == {port.removesuffix("_awaddr") for port in ports if port.endswith("_awaddr")}
    assert build.named("get_bd_pins", "grabber") == {p for p in ports if not p.startswith(tuple(buses))}
    assert build.named("get_bd_addr_spaces", "grabber") | build.named("get_bd_addr_segs", "grabber") == buses
    assert set(build.settings("grabber")) <= set(modules["grabber"]["parameter_default_values"])


def test_carrier_ports_match_the_rtl_and_each_has_a_pin(build, modules):
    bits = set()
    for _, direction, *span, name in build.calls("create_bd_port"):
        port = modules["grabber"]["ports"][name]
        width = int(span[1]) + 1 if span else 1
        assert (port["direction"][0].upper(), len(port["bits"])) == (direction, width)
        bits |= {f"{name}[{bit}]" for bit in range(width)} if span else {name}

    placed = {words[-1] for words in build.calls("set_property") if "PACKAGE_PIN" in words[1]}
    assert placed == {bit for bit in bits if not re.match(r"lane\w*_n", bit)}
    constrained = {name.replace("*", "0") for words in build.calls("get_ports") for name in words[0].split()}
    assert constrained <= bits


def test_the_constraints_name_only_primitives_that_exist(build, modules):
    searches = build.calls("get_pins")
    assert searches
    for *options, text in searches:
        assert options == ["-hierarchical", "-filter"]
        instance, cell, pin = text.removeprefix("NAME =~ */").split("/")
        (module,) = (
            modules[m["cells"][instance]["type"]] for m in modules.values() if instance in m["cells"]
        )
        primitives = {name: found["connections"] for name, found in module["cells"].items()}
        for found in module["cells"].values():  # Vivado names a flip-flop after its signal
            if found["type"] == "$dff":
                signals = (
                    name
                    for name, net in module["netnames"].items()
                    if net["bits"] == found["connections"]["Q"]
                )
                primitives |= {f"{signal}_reg": ["C"] for signal in signals}
        assert any(pin in pins for name, pins in primitives.items() if Path(name).match(cell)), text


def test_a_build_with_no_sensor_has_no_pins_and_no_floating_input(tmp_path, modules):
    build = Build(tmp_path, sensor=False)
    assert build.result.returncode == 0, build.result.stderr
    assert build.calls("create_bd_port") == build.calls("get_ports") == []
    assert not (build.out / "sensor.yaml").exists()
    for name, port in modules["grabber"]["ports"].items():
        if port["direction"] == "input" and name.startswith(("lane_", "spi_")):
            constant = build.settings(build.driver_of(f"grabber/{name}").removesuffix("/dout"))
            assert constant == {"CONST_WIDTH": str(len(port["bits"])), "CONST_VAL": "0"}


def test_addresses_agree_with_the_device_tree(build, node):
    assigned = {
        segment.split("/")[0]: [0, int(offset, 0), 0, int(size[:-1]) * SIZES[size[-1]]]
        for _, offset, _, size, _, space, segment in build.calls("assign_bd_address")
        if space == "ps/Data"
    }
    assert assigned == {cell: node(cell, "reg") for cell in ("grabber", "dpu")}


def test_interrupts_agree_with_the_device_tree(build, node):
    assert build.driver_of("ps/pl_ps_irq0") == "interrupts/dout"
    inputs = range(int(build.settings("interrupts")["NUM_PORTS"]))
    level_high = {build.driver_of(f"interrupts/In{i}"): [0, FIRST_PL_INTERRUPT + i, 4] for i in inputs}
    assert node("grabber", "interrupts") == level_high["grabber/irq"]
    assert node("dpu", "interrupts") == level_high["dpu/dpu0_interrupt"] + level_high["dpu/dpu1_interrupt"]


def test_the_device_tree_asks_for_a_spare_slot(node):
    assert grabber.MIN_SLOTS < node("grabber", "irispole,slots")[0] <= registers.RING_SLOTS


def test_each_bus_has_one_master_and_each_master_reaches_memory(build):
    ends = [end for link in build.calls("connect_bd_intf_net") for end in link]
    assert len(ends) == len(set(ends))
    masters = {end for end in ends if re.match(r"(dpu|grabber)/.*m_axi", end, re.IGNORECASE)}
    assert len(masters) == 8
    assert {words[5] for words in build.calls("assign_bd_address") if "DDR_LOW" in words[6]} == masters


def test_two_b1024_dpus_at_150_and_300_mhz(build):
    assert build.settings("dpu").items() >= {"VER_DPU_NUM": "2", "ARCH": "1024", "URAM_N_USER": "24"}.items()
    clocks = build.settings("clocks")
    mhz = {f"clocks/{clocks[f'CLK_OUT{n}_PORT']}": clocks[f"CLKOUT{n}_REQUESTED_OUT_FREQ"] for n in (1, 2)}
    pins = ("dpu/m_axi_dpu_aclk", "dpu/dpu_2x_clk", "grabber/aclk")
    assert [mhz[build.driver_of(pin)] for pin in pins] == ["150", "300", "150"]
    assert build.settings("grabber")["CLOCK_HZ"] == "150000000"


def test_a_build_reads_all_the_rtl_and_exports_its_results(build):
    added = " ".join(words[-1] for words in build.calls("add_files"))
    assert all(str(source) in added for source in SOURCES)
    assert {"irispole.bit", "irispole.hwh", "system.xsa", "arch.json"} <= {
        p.name for p in build.out.iterdir()
    }
    summary = " ".join((build.out / "summary.txt").read_text().split())
    assert "CLB LUTs 11 80813 CLB Registers 12 126490" in summary
    assert "Power (W) 1.234 5.315" in summary


@pytest.mark.parametrize(("module", "grade"), [("4DE21FA", "e"), ("4DI21FA", "i")])
def test_both_modules(tmp_path, module, grade):
    build = Build(tmp_path, module)
    assert build.calls("create_project")[0][-1] == f"xczu4ev-sfvc784-1-{grade}"
    assert ["board_part", f"trenz.biz:te0820_4ev_1{grade}:part0:2.0", ""] in build.calls("set_property")


@pytest.mark.parametrize("check", ["setup", "hold", "pulse"])
def test_negative_slack_fails_and_leaves_no_bitstream(tmp_path, check):
    assert (Build(tmp_path).out / "irispole.bit").exists()
    build = Build(tmp_path, **{f"{check.upper()}_SLACK": "-0.001"})
    assert build.result.returncode != 0
    assert f"the {check} slack is -0.001" in build.result.stderr
    assert not (build.out / "irispole.bit").exists()
