import json

import pytest
from design import ROOT
from machine import DRIVER, KERNEL, Machine, write_device_tree, write_initramfs

from irispole.core.errors import IrispoleError

_START_GUEST = f"""
ln -s /clone/build/cortex-a53/root/usr /clone/build/cortex-a53/root/lib /
insmod /clone/{DRIVER.relative_to(ROOT)}
stty -echo
export PYTHONPATH=/clone/app:/clone/host_sim:/clone/build/cortex-a53/packages OPENBLAS_NUM_THREADS=1
exec /usr/bin/python3.11 /clone/petalinux/tests/guest.py
"""


class Guest:
    """Its methods are the functions of guest.py."""

    def __init__(self, machine):
        self.machine = machine

    def __getattr__(self, name):
        def call(*arguments):
            self.machine.type(json.dumps([name, arguments]))
            answer = json.loads(self.machine.expect(r"answer (.*)\n")[1])
            assert "crash" not in answer, answer["crash"]
            if "refusal" in answer:
                raise IrispoleError(answer["refusal"])
            return answer["result"]

        return call


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    options = [
        *("-kernel", KERNEL / "Image", "-dtb", write_device_tree(folder / "tree", cores=1)),
        *("-initrd", write_initramfs(folder / "initramfs", ["vivid"], _START_GUEST)),
        *("-append", "console=ttyAMA0 cma=256M loglevel=1 panic=-1 oops=panic cryptomgr.notests"),
    ]
    with Machine(1, options, folder / "console.log", with_sensor=True) as machine:
        machine.expect("ready")
        yield Guest(machine)
