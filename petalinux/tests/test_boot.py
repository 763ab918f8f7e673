"""A provisioned card's first start and its first update, in order, on the emulated pole."""

import itertools
import os
import shutil
import subprocess
from contextlib import closing

import pytest
import system
from design import ROOT, run
from machine import PATIENCE_S, Machine, write_initramfs

from support.command import irispole
from support.panel import Cable, Panel
from support.rig import free_port
from support.waiting import wait_for

TOOLS = ROOT / "petalinux/tools"
U_BOOT = "/usr/lib/u-boot/qemu_arm64/u-boot.bin"
TREE_ADDRESS = 0x4800_0000
PORT = "/dev/ttyUSB0"
CARD_BYTES = 8 << 30  # QEMU's cards come in powers of two
# What the pole's own kernel has built in.
MODULES = [
    "sdhci_pci",
    "crc32c_generic",
    "ext4",
    "vfat",
    "nls_cp437",
    "nls_ascii",
    "virtio_net",
    "virtio_rng",
]
MODULES += ["loop", "squashfs", "dm_verity", "xhci_pci", "ftdi_sio"]
START_SYSTEMD = r"""
exec >/dev/ttyAMA0 2>&1
root=$(sed 's/.*root=\([^ ]*\).*/\1/' /proc/cmdline)
until [ -b $root ]; do sleep 0.1; done
mount -t ext4 -o ro $root /root
mount --move /clone /root/clone
exec switch_root /root /lib/systemd/systemd
"""
DAEMONS = [unit for unit in system.our_units() if unit.startswith("irispole@")]


class Pole:
    def __init__(self, folder):
        self.folder, self.site, self.card = folder, folder / "site", folder / "card.img"
        self._port, self._key, self.machine = free_port(), folder / "id", None
        self._starts, self.cable = itertools.count(1), Cable()
        self.site.mkdir()
        signing = "-keyout", self.site / "signing.key", "-out", self.site / "signing.crt"
        run("openssl", "req", "-x509", "-newkey", "rsa:3072", "-nodes", "-subj", "/CN=site", *signing)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key)
        irispole("keygen", "matcher", "--out", self.site)

        self._initramfs = write_initramfs(folder / "initramfs", MODULES, START_SYSTEMD)
        system.install(folder / "root", self.site, self._initramfs)
        system.write_filesystem(folder / "root", "first", folder / "rootfs.ext4")
        (folder / "BOOT.BIN").touch()
        run(TOOLS / "assemble-card.sh", folder, self.card)
        os.truncate(self.card, CARD_BYTES)
        (config := folder / "settings.yaml").write_text(
            (ROOT / "board/no-sensor.yaml").read_text() + f"  frame_rate_fps: 5\ndoor:\n  port: {PORT}\n"
        )
        matcher = "--matcher", "tcp://127.0.0.1:7447", "--matcher-key", self.site / "matcher.key"
        identity = "--name", "gate-1", "--ssh-key", f"{self._key}.pub"
        irispole("provision", self.card, *identity, *matcher, "--config", config)

    def power_on(self):
        """The slot that U-Boot starts, or None if it resets instead."""
        self.power_off()
        card = f"format=raw,file={self.card},file.locking=off,cache=unsafe"
        options = [
            # Its clock follows its instructions, so a busy host trips no watchdog.
            *("-icount", "shift=1", "-bios", U_BOOT, "-device", "virtio-rng-pci"),
            # This U-Boot has no driver for SD cards, so it gets the same file as another kind of disk.
            *("-drive", f"if=virtio,{card}", "-drive", f"if=none,id=card,{card}"),
            *("-device", "sdhci-pci", "-device", "sd-card,drive=card"),
            *("-device", f"loader,file={self._initramfs},addr={system.INITRAMFS_ADDRESS},force-raw=on"),
            # The guest can reach nothing, and only loopback can reach it.
            *("-netdev", f"user,id=lan,restrict=on,hostfwd=tcp:127.0.0.1:{self._port}-:22"),
            *("-device", "virtio-net-pci,netdev=lan,romfile="),
            *("-chardev", f"serial,id=panel,path={self.cable.port}"),
            *("-device", "qemu-xhci", "-device", "usb-serial,chardev=panel"),
        ]
        console = self.folder / f"console-{next(self._starts)}.log"
        self.machine = Machine(system.CORES, options, console, with_sensor=False)
        # Spaces cut the countdown short. Only the pole's U-Boot has that variable.
        self.machine.type(" " * 64 + f"\nsetenv fdt_addr_r {TREE_ADDRESS:#x}; run bootcmd_virtio0")
        slot = self.machine.expect(r"starting slot (\w)|resetting")[1]
        if slot:
            self.machine.expect(r"(Finished|Failed to start) irispole-accept")
        return slot

    def power_off(self):
        if self.machine:
            self.machine.close()

    def run(self, command):
        return self._openssh("ssh", "root@127.0.0.1", command)

    def put(self, path, remote):
        self._openssh("scp", path, f"root@127.0.0.1:{remote}")

    def property_of(self, unit, name):
        return self.run(f"systemctl show --value --property {name} {unit}").strip()

    def _openssh(self, program, *arguments):
        """It trusts the first host key that it meets, and from then on only that."""
        settings = {"Port": self._port, "IdentityFile": self._key, "BatchMode": "yes", "LogLevel": "ERROR"}
        settings |= {"StrictHostKeyChecking": "accept-new", "UserKnownHostsFile": self.folder / "known_hosts"}
        options = [f"-o{name}={value}" for name, value in settings.items()]
        return run(program, "-F/dev/null", *options, *arguments, stdin=subprocess.DEVNULL, timeout=PATIENCE_S)


@pytest.fixture(scope="module")
def pole(tmp_path_factory):
    pole = Pole(tmp_path_factory.mktemp("pole"))
    try:
        assert [pole.power_on(), pole.power_on()] == [None, "A"]  # the first start writes the state
        yield pole
    finally:
        pole.power_off()
        pole.cable.close()
        shutil.rmtree(pole.folder / "root")
        for large in (pole.card, *pole.folder.glob("*.ext4"), *pole.folder.glob("*.raucb")):
            large.unlink()


def check_healthy(pole):
    pole.run(f"systemctl start {' '.join(system.our_units())}")  # waits for those that are still starting
    assert pole.run("systemctl --failed --plain --no-legend") == ""
    report = pole.run("irispole doctor --local || irispole doctor --local")  # the first may be too early
    assert {"ok    bitstream", "ok    frames", "ok    doord"} <= set(report.splitlines())


def test_a_new_card_starts_every_unit_under_its_own_name(pole):
    assert pole.run("uname -n") == "gate-1\n"
    check_healthy(pole)
    assert len(DAEMONS) == 3
    for unit in DAEMONS:
        process = pole.run(f"cat /proc/{pole.property_of(unit, 'MainPID')}/status")
        assert "Uid:\t700\t" in process
        assert "Seccomp:\t2" in process


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_a_killed_or_frozen_detectd_gets_the_grabber_back(pole, signal):
    process = pole.property_of("irispole@detectd", "MainPID")
    pole.run(f"kill -s {signal} {process}; while [ -d /proc/{process} ]; do sleep 1; done")
    check_healthy(pole)


def test_an_update_is_accepted_in_slot_b_and_keeps_the_keys_and_the_journal(pole):
    keys = pole.run("cat /data/irispole/keys/pole.key")
    system.write_filesystem(pole.folder / "root", "second", pole.folder / "rootfs.ext4")
    run(TOOLS / "sign-update.sh", pole.folder, pole.site, "second", pole.folder / "update.raucb")
    pole.put(pole.folder / "update.raucb", "/data/update.raucb")
    pole.run("rauc install /data/update.raucb && rm /data/update.raucb && journalctl --sync && sync")

    assert pole.power_on() == "B"
    assert pole.run("cat /usr/share/irispole/release/version") == "second"
    assert pole.run("fw_printenv -n BOOT_ACCEPTED") == "B\n"
    check_healthy(pole)
    assert pole.run("cat /data/irispole/keys/pole.key") == keys
    assert "detectd is ready" in pole.run("journalctl -b -1 -u irispole@detectd")


def test_doord_opens_a_secure_channel_to_a_panel_from_its_sandbox(pole):
    pole.run("irispole panel-key")
    key = bytes.fromhex(pole.run("cat /data/irispole/keys/panel.key_secret"))
    with closing(Panel(pole.cable, key)) as panel:
        wait_for(lambda: panel.secure, PATIENCE_S)
