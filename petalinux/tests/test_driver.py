"""The production Python driver, on the kernel's driver, on the RTL."""

import re

import pytest
import wire
from fabric import SENSOR_IMAGE, SHAPE
from machine import DRIVER, ROOT

from irispole.core.errors import IrispoleError
from irispole.core.geometry import Window
from irispole.hardware.registers import STROBE_FEED_MS, Register, Status

WINDOW = (30, 7, 50, 19)
RELOAD = f"rmmod irispole_grabber && insmod /clone/{DRIVER.relative_to(ROOT)}"
WITHIN_ONE_FEED_S = STROBE_FEED_MS / 1000 / 4


def test_the_bring_up_check_finds_every_pixel_of_the_pattern(guest):
    lines, problems = guest.check_pattern(20)
    assert problems == []
    assert lines[0].startswith("20 frames of 128x64 at 47.0 fps")


def test_the_sensor_s_pixels_arrive_through_every_slot_twice(guest):
    expected = Window(*WINDOW).of(wire.eight_bits(SENSOR_IMAGE)).tolist()
    assert guest.crops_from_the_sensor(12, WINDOW) == {str(index): expected for index in range(12)}


def test_the_interrupt_ends_a_wait_and_does_not_storm(guest):
    def interrupts():
        return int(re.search(r"(\d+) .*irispole-grabber", guest.shell("cut -d: -f2 /proc/interrupts"))[1])

    before = interrupts()
    woken, share_of_patience = guest.wait_for_one_frame()
    assert woken
    assert share_of_patience < 1  # a wait that runs out would find the frame too
    assert 1 <= interrupts() - before <= 4


def test_a_crop_invalidates_its_own_rows_and_no_others(guest):
    _, top, _, bottom = WINDOW
    assert guest.cache_work_of_a_crop(WINDOW) == [(bottom - top) * SHAPE[1]]


def test_a_killed_owner_leaves_the_light_dark_and_the_grabber_free(guest):
    fabric, owner = guest.machine.fabric, guest.start_owner()
    assert fabric.lit_cycles_during(WITHIN_ONE_FEED_S) > 0
    with pytest.raises(IrispoleError, match="another process is using"):
        guest.check_pattern(2)
    guest.check_present()  # as the doctor does
    assert fabric.lit_cycles_during(WITHIN_ONE_FEED_S) > 0  # neither disturbed the owner

    guest.kill(owner)
    assert (fabric.read(Register.CONTROL), fabric.read(Register.STATUS)) == (0, Status.IDLE)
    assert fabric.lit_cycles_during(WITHIN_ONE_FEED_S) == 0
    assert guest.check_pattern(12)[1] == []  # the slots that it held are back


def test_the_owner_can_reach_only_the_buffer(guest):
    assert guest.misuse() == {
        "another address": "EPERM",
        "a seventh slot": "EPERM",
        "past the registers": "EINVAL",
        "between registers": "EINVAL",
        "half a word": "EINVAL",
        "writable frames": "EPERM",
        "writable registers": "EPERM",
        "a map past the frames": "ENXIO",
        "a map past the registers": "EINVAL",
        "a range past the end": "EINVAL",
        "a range that wraps": "EINVAL",
    }


def test_six_frames_of_full_size_are_allocated_and_returned(guest):
    def free_contiguous_mib():
        return int(guest.shell("grep CmaFree /proc/meminfo").split()[1]) / 1024

    before_mib = free_contiguous_mib()
    with guest.machine.fabric.claiming(WIDTH_PX=4096, HEIGHT_PX=4096):
        guest.shell(RELOAD)
    assert before_mib - free_contiguous_mib() == pytest.approx(6 * (16 + 1 / 16), abs=8)
    guest.shell(RELOAD)
    assert free_contiguous_mib() == pytest.approx(before_mib, abs=8)  # the kernel keeps some at hand


def test_another_bitstream_gets_no_device(guest):
    with guest.machine.fabric.claiming(VERSION=99):
        guest.shell(RELOAD)
    with pytest.raises(IrispoleError, match="look for irispole-grabber in dmesg"):
        guest.check_present()
    assert "holds no grabber of version 1" in guest.shell("dmesg | grep irispole-grabber")
    guest.shell(RELOAD)
    assert guest.check_pattern(2)[1] == []


def test_the_kernel_never_complained(guest):
    assert not re.findall(r".*(?:WARNING|BUG|nobody cared|do not finish).*", guest.shell("dmesg"))
