"""Writes the constants of the RTL and both drivers, and the documentation, from board/grabber.rdl."""

from __future__ import annotations

from pathlib import Path

from systemrdl.compiler import RDLCompiler
from systemrdl.node import RegNode

ROOT = Path(__file__).resolve().parents[2]
SOURCE = "board/grabber.rdl"
KERNEL_DRIVER = "petalinux/meta-irispole/recipes-kernel/irispole-grabber/files"
NOTICE = f"Generated from {SOURCE} by `make registers`. Do not edit."


def _name(register: RegNode) -> str:
    return register.inst_name.upper()


def _has_flags(register: RegNode) -> bool:
    return len(register.fields()) > 1


def _constant(register: RegNode) -> int | None:
    field = register.fields()[0]
    value = field.get_property("reset")
    return value if isinstance(value, int) and not field.is_sw_writable else None


def verilog(registers: list[RegNode]) -> str:
    lines = [f"// {NOTICE}", "`ifndef REGISTERS_VH", "`define REGISTERS_VH"]
    for register in registers:
        name, fields = _name(register), register.fields()
        lines += ["", f"`define REG_{name} 8'h{register.absolute_address:02X}"]
        if (value := _constant(register)) is not None:
            lines.append(f"`define {name} 32'd{value}")
        else:
            lines.append(f"`define {name}_BITS {fields[-1].msb + 1}")
        if _has_flags(register):
            lines += [f"`define {name}_{field.inst_name.upper()} {field.lsb}" for field in fields]
    return "\n".join([*lines, "", "`endif", ""])


def python(registers: list[RegNode]) -> str:
    lines = [f'"""{NOTICE}"""', "", "from enum import IntEnum, IntFlag", ""]
    lines += [f"{_name(r)} = {value}" for r in registers if (value := _constant(r)) is not None]
    lines += ["", "", "class Register(IntEnum):"]
    lines += [f"    {_name(r)} = 0x{r.absolute_address:02X}" for r in registers]
    for register in filter(_has_flags, registers):
        lines += ["", "", f"class {register.inst_name.title().replace('_', '')}(IntFlag):"]
        lines += [f"    {field.inst_name.upper()} = 1 << {field.lsb}" for field in register.fields()]
    return "\n".join([*lines, ""])


def c_header(registers: list[RegNode]) -> str:
    lines = ["/* SPDX-License-Identifier: GPL-2.0-only */", f"/* {NOTICE} */", ""]
    lines += [f"#define {_name(r)} {value}U" for r in registers if (value := _constant(r)) is not None]
    lines += ["", *(f"#define REG_{_name(r)} 0x{r.absolute_address:02X}" for r in registers)]
    lines += [f"#define LAST_REGISTER REG_{_name(registers[-1])}", ""]
    for register in filter(_has_flags, registers):
        for field in register.fields():
            lines.append(f"#define {_name(register)}_{field.inst_name.upper()} BIT({field.lsb})")
    return "\n".join([*lines, ""])


def markdown(registers: list[RegNode]) -> str:
    lines = [
        "# Grabber registers",
        "",
        NOTICE,
        "",
        "Access them as whole 32-bit words. Whatever can be written resets to 0. Counters run from",
        "programming, survive a reset and wrap. [fabric.md](fabric.md) explains the design.",
        "",
        "| Offset | Name | Bits | Access | Meaning |",
        "|---|---|---|---|---|",
    ]
    for register in registers:
        value = _constant(register)
        for field in register.fields():
            flag = _has_flags(register)
            name = f"{register.inst_name}.{field.inst_name}" if flag else register.inst_name
            bits = field.lsb if flag else f"{field.msb}:{field.lsb}"
            access = "r" * field.is_sw_readable + "w" * field.is_sw_writable
            meaning = (field if flag else register).get_property("desc")
            if value is not None:
                meaning = f"{meaning} Always {value if value < 1 << 16 else hex(value)}."
            lines.append(f"| 0x{register.absolute_address:02X} | `{name}` | {bits} | {access} | {meaning} |")
    return "\n".join([*lines, ""])


def described_registers() -> list[RegNode]:
    compiler = RDLCompiler()
    compiler.compile_file(str(ROOT / SOURCE))
    return compiler.elaborate().top.registers()


def generated_files() -> dict[Path, str]:
    registers = described_registers()
    return {
        ROOT / "vivado/rtl/registers.vh": verilog(registers),
        ROOT / "app/irispole/hardware/registers.py": python(registers),
        ROOT / KERNEL_DRIVER / "registers.h": c_header(registers),
        ROOT / "docs/registers.md": markdown(registers),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
