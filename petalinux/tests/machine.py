"""An emulated pole: Cortex-A53s and 2 GiB under QEMU, Debian's kernel, and the grabber's RTL."""

import mmap
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import numpy as np
from design import ROOT, run
from fabric import REGISTERS_ADDRESS, Fabric

from support.waiting import wait_for

BUILT = ROOT / "build/emulator"
KERNEL = BUILT / "kernel"
DRIVER = BUILT / "driver/irispole_grabber.ko"
PATIENCE_S = 1200

_RAM_BYTES = 2 << 30
_GRABBER_INTERRUPT = 91
_MOUNT_CLONE = "mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose clone"
# What board/fabric.dtso refers to, added to QEMU's own tree.
_ZYNQ_NODES = f"""
/ {{
    gic: intc@8000000 {{}};
    zynqmp_clk: clock-controller {{ #clock-cells = <1>; }};
    amba: axi {{ compatible = "simple-bus"; #address-cells = <2>; #size-cells = <2>; ranges; }};
    reserved-memory {{
        #address-cells = <2>; #size-cells = <2>; ranges;
        registers {{ reg = <0 {REGISTERS_ADDRESS:#x} 0 0x200000>; no-map; }};
    }};
}};
"""


def _qemu(cores):
    # Modules load where the plugin looks, and the devices are the same with and without U-Boot.
    board = "virt,dtb-randomness=off,acpi=off"
    return ["qemu-system-aarch64", "-M", board, "-cpu", "cortex-a53", "-smp", str(cores), "-m", "2G"]


def write_device_tree(path, cores, extra=""):
    """QEMU's tree with the pole's own overlay applied."""
    base, overlay = path.with_suffix(".base"), path.with_suffix(".dtbo")
    run(*_qemu(cores), "-nographic", "-nic", "none", "-M", f"dumpdtb={base}")
    source = run("dtc", "-q", "-I", "dtb", "-O", "dts", base) + _ZYNQ_NODES + extra
    run("dtc", "-q", "-@", "-O", "dtb", "-o", base, input=source)
    run("dtc", "-@", "-O", "dtb", "-o", overlay, ROOT / "board/fabric.dtso")
    run("fdtoverlay", "-i", base, "-o", path, overlay)
    return path


def module_files(*names):
    """Debian's modules and those that they need, in the order of loading."""
    release = (KERNEL / "release").read_text().strip()
    listed = run("modprobe", "-C", "/dev/null", "-d", KERNEL, "-S", release, "--show-depends", "-a", *names)
    return list(dict.fromkeys(re.findall(r"^insmod (\S+)", listed, re.MULTILINE)))


def write_initramfs(path, modules, script):
    """It loads the modules, mounts this clone on /clone, and runs the script as the first process."""
    tree = path.with_suffix(".tree")
    for folder in ("bin", "clone", "dev", "modules", "proc", "root", "sys", "tmp"):
        (tree / folder).mkdir(parents=True)
    shutil.copy(KERNEL / "bin/busybox", tree / "bin")
    for number, module in enumerate(module_files("virtio_pci", "9pnet_virtio", "9p", *modules)):
        shutil.copy(module, tree / f"modules/{number:02}.ko")
    (tree / "init").write_text(
        "#!/bin/busybox sh\n"
        "set -e\n"
        "/bin/busybox --install -s /bin\n"
        "mount -t devtmpfs dev /dev && mount -t proc proc /proc && mount -t sysfs sys /sys\n"
        "for module in /modules/*; do insmod $module; done\n"
        f"{_MOUNT_CLONE} /clone\n{script}\n"
    )
    (tree / "init").chmod(0o755)
    run("sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 -O "$0"', path, cwd=tree)
    return path


class Machine(ExitStack):
    """Running from when it is made. Closing it cuts its power."""

    def __init__(self, cores, options, console, with_sensor):
        super().__init__()
        self._console, self._read_to = console, 0
        self._cores, self._interrupt = cores, False
        memory = os.memfd_create("ram")
        self.callback(os.close, memory)
        os.ftruncate(memory, _RAM_BYTES)
        self._ram = np.frombuffer(mmap.mmap(memory, _RAM_BYTES), np.uint8)
        self.fabric = Fabric(BUILT / "fabric/model.so", self._ram, with_sensor)

        (trap, their_trap), (self._pins, their_pins) = socket.socketpair(), socket.socketpair()
        self.enter_context(trap)
        self.enter_context(self._pins)
        command = [
            *_qemu(cores),
            *("-accel", "tcg", "-display", "none", "-monitor", "none", "-serial", "stdio", "-nic", "none"),
            *("-object", f"memory-backend-file,id=ram,size=2G,share=on,mem-path=/proc/self/fd/{memory}"),
            *("-M", "memory-backend=ram", "-no-reboot", "-plugin", BUILT / "trap_registers.so"),
            *("-chardev", f"socket,id=pins,fd={their_pins.fileno()}"),
            *("-object", "qtest,id=qtest,chardev=pins,log=none"),
            *("-virtfs", f"local,path={ROOT},mount_tag=clone,security_model=none,readonly=on"),
            *options,
        ]
        with their_trap, their_pins, console.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                bufsize=0,
                pass_fds=[memory, their_trap.fileno(), their_pins.fileno()],
                env=os.environ | {"TRAP_SOCKET": str(their_trap.fileno())},
            )
        self.enter_context(self._process)
        serving = threading.Thread(target=self._serve, args=[trap])
        serving.start()
        self.callback(serving.join)
        self.callback(self._process.kill)

    def type(self, line):
        self._process.stdin.write(f"{line}\n".encode())

    def expect(self, pattern):
        """The next match on the console."""

        def found():
            ended = self._process.poll() is not None
            console = self._console.read_bytes().decode(errors="replace")
            match = re.compile(pattern).search(console, self._read_to)
            assert match or not ended, f"the machine never said {pattern!r}:\n{console[-6000:]}"
            return match

        match = wait_for(found, PATIENCE_S)
        self._read_to = match.end()
        return match

    def _serve(self, trap):
        with suppress(ConnectionError):  # the power was cut in the middle of a write
            self.fabric.serve(trap, self._set_interrupt)

    def _set_interrupt(self, level):
        if level != self._interrupt:
            self._interrupt = level
            gic = f"/machine/unattached/device[{self._cores}]"  # QEMU makes it just after the cores
            self._pins.sendall(f"set_irq_in {gic} unnamed-gpio-in {_GRABBER_INTERRUPT} {level:d}\n".encode())
            if (answer := self._pins.recv(256)) not in (b"OK\n", b""):
                raise RuntimeError(f"QEMU did not take the interrupt: {answer!r}")
