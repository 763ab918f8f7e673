"""Lint, size, the strobe's proof, and generated files."""

import json

from design import verilator, yosys
from generate_registers import generated_files

# The LUTs that a cell occupies. Vivado would fold most inverters into their neighbours.
LUTS = {"INV": 1, "SRL16E": 1, "SRLC32E": 1, "RAM32M16": 8, "RAM64M8": 8} | {
    f"LUT{n}": 1 for n in range(1, 7)
}
BLOCK_RAMS = {"RAMB18E2": 0.5, "RAMB36E2": 1}
FLIP_FLOPS = {"FDRE": 1, "FDSE": 1}
OTHERS = {"BUFG", "BUFGCE", "BUFGCE_DIV", "CARRY4", "IBUF", "IBUFDS", "IDELAYE3", "ISERDESE3", "OBUF"}
OTHERS |= {"MUXF7", "MUXF8", "MUXF9"}


def test_generated_register_files_are_current():
    for path, text in generated_files().items():
        assert path.read_text() == text, f"{path} is stale: run `make registers`"


def test_verilator_finds_nothing(tmp_path):
    assert verilator(tmp_path, "--lint-only", "-Wall") == ""
    assert verilator(tmp_path, "--lint-only", "-Wall", description=None) == ""


def test_with_no_sensor_nothing_needs_a_pin(tmp_path):
    yosys(tmp_path, "hierarchy -top grabber; select -assert-any t:IBUFDS")
    yosys(tmp_path, "hierarchy -top grabber; select -assert-none t:IBUFDS t:ISERDESE3", description=None)


def test_the_logic_leaves_room_for_the_dpus(tmp_path, report):
    synthesis = "synth_xilinx -family xcup -top grabber -flatten -uram"
    yosys(tmp_path, f"{synthesis}; check -assert; tee -o size.json stat -json")
    cells = json.loads((tmp_path / "size.json").read_text())["design"]["num_cells_by_type"]
    assert set(cells) <= {*LUTS, *BLOCK_RAMS, *FLIP_FLOPS, *OTHERS}  # so no UltraRAM and no DSP
    luts, block_rams, flip_flops = (
        sum(size * cells.get(cell, 0) for cell, size in sizes.items())
        for sizes in (LUTS, BLOCK_RAMS, FLIP_FLOPS)
    )
    report(f"Yosys: {luts:,} LUTs, {flip_flops:,} flip-flops, {block_rams} 36 kb block RAMs, no UltraRAM")
    assert luts < 6000
    assert block_rams < 16


def test_the_strobes_limits_are_proved_for_all_inputs(tmp_path):
    proof = "sat -tempinduct -prove-asserts -maxsteps 3 -verify"
    yosys(tmp_path, f"prep -flatten -top strobe_guard; select -assert-min 6 t:$assert; {proof}", "-formal")
