"""The pole's root filesystem, with Debian's programs in place of Yocto's.

All of ours is installed as the recipes do it. stand_ins/ holds every difference, and its reason.
"""

import re
import shutil
import sys
from dataclasses import replace
from importlib.metadata import version

import site_inputs
from design import ROOT, run
from machine import BUILT, DRIVER, KERNEL, write_device_tree

from irispole.core.bundle import SUFFIX, XMODEL_FILE, Bundle
from irispole_models import catalogue

LAYER = ROOT / "petalinux/meta-irispole"
CORES = 4
INITRAMFS_ADDRESS = 0x9000_0000
_PACKAGES = "/usr/lib/python3/dist-packages"
_DEBIAN_UNITS = ("ssh.service", "systemd-networkd.service")
_ROOT_MIB = 320


def our_units():
    recipes = "".join(path.read_text() for path in LAYER.glob("recipes-irispole/*/*.bb"))
    return " ".join(re.findall(r'SYSTEMD_SERVICE:\${PN} = "([^"]*)"', recipes)).replace("\\", "").split()


def install(root, site, initramfs):
    run("cp", "-a", BUILT / "debian", root)
    for files in LAYER.glob("recipes-irispole/*/files/rootfs"):
        shutil.copytree(files, root, dirs_exist_ok=True)
    app = ROOT / "app", root, _PACKAGES, version("irispole"), sys.executable
    run("sh", LAYER / "recipes-irispole/irispole/files/install-app.sh", *app)
    shutil.copytree(ROOT / "petalinux/tests/stand_ins", root, dirs_exist_ok=True)
    for bytecode in root.glob(f"{_PACKAGES[1:]}/irispole/hardware/__pycache__/dpu.*"):
        bytecode.unlink()
    _install_payload(root, site)
    _install_kernel(root, initramfs)
    _make_bootable(root)


def write_filesystem(root, release, path):
    (root / "usr/share/irispole/release/version").write_text(release)
    path.unlink(missing_ok=True)
    run("mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, path, f"{_ROOT_MIB}M")


def _install_payload(root, site):
    """Staged by `make image`'s own step, from an empty bitstream and models that are marked as compiled."""
    inputs, payload = site / "inputs", site / "payload"
    inputs.mkdir()
    for name in (*site_inputs.FABRIC, "version"):
        (inputs / name).touch()
    for task in site_inputs.TASKS:
        bundle = Bundle.read(catalogue.shipped(task, "default"))
        replace(bundle, files=bundle.files | {XMODEL_FILE: b"compiled"}).write(inputs / f"{task}{SUFFIX}")
    site_inputs.stage(site, inputs, inputs, payload, inputs / "version", research=True, no_sensor=True)
    shutil.copytree(payload / "share", root / "usr/share/irispole")
    (root / "etc/rauc").mkdir(exist_ok=True)
    for path in (payload / "keyring.pem", LAYER / "recipes-core/rauc/files/system.conf"):
        shutil.copy(path, root / "etc/rauc")


def _install_kernel(root, initramfs):
    """Debian's needs an initramfs to read a card. boot.cmd loads none, so the tree says where QEMU has."""
    release = (KERNEL / "release").read_text().strip()
    (root / "boot").mkdir(exist_ok=True)
    shutil.copy(KERNEL / "Image", root / "boot")
    end = INITRAMFS_ADDRESS + initramfs.stat().st_size
    chosen = f"/ {{ chosen {{ linux,initrd-start = <{INITRAMFS_ADDRESS}>; linux,initrd-end = <{end}>; }}; }};"
    shutil.copy(write_device_tree(initramfs.with_name("system.dtb"), CORES, chosen), root / "boot")
    (modules := root / "lib/modules" / release / "extra").mkdir(parents=True)
    shutil.copy(DRIVER, modules)
    run("depmod", "--basedir", root, release)


def _make_bootable(root):
    """What the packages' scripts would have done."""
    for folder in ("card", "clone", "data", "proc", "run", "sys", "var/tmp", "var/volatile"):
        (root / folder).mkdir(exist_ok=True)
    for name, target in {"log": "volatile/log", "run": "/run", "lock": "/run/lock"}.items():
        shutil.rmtree(root / "var" / name)
        (root / "var" / name).symlink_to(target)
    (root / "etc/machine-id").write_text("")
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    users = "u root 0 - /root /bin/sh\nu irispole 700\nu sshd -\n"
    (root / "usr/lib/sysusers.d/00-pole.conf").write_text(users)
    run("systemd-sysusers", f"--root={root}")
    run("systemctl", f"--root={root}", "enable", *our_units(), *_DEBIAN_UNITS)
