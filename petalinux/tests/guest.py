"""Runs in the emulated machine. Each line that it reads calls a function here, and it prints the result."""

import errno
import fcntl
import json
import mmap
import os
import signal
import struct
import subprocess
import sys
import time
import traceback
from contextlib import closing
from itertools import islice
from pathlib import Path
from unittest import mock

import msgspec

from irispole.core.errors import IrispoleError
from irispole.core.geometry import Window
from irispole.core.interfaces import LostFrame
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware import devices
from irispole.hardware.bring_up import check_capture
from irispole.hardware.grabber import Grabber
from irispole.hardware.registers import Register
from irispole.sources import v4l2
from irispole.sources.camera import Camera

NOBODY = 65534


def sensor_settings(**changes):
    """The example's link, with nothing expected over SPI, which the model does not answer."""
    example = Path("/clone/board/sensor.example.yaml").read_text().splitlines(keepends=True)
    description = Path("/tmp/sensor.yaml")
    description.write_text("".join(line for line in example if "expect" not in line))
    return SensorSettings(description=str(description), timeout_s=60.0, **changes)


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def check_pattern(count):
    with closing(Grabber.open(sensor_settings(test_pattern=True))) as grabber:
        return check_capture(grabber, count, test_pattern=True)


def crops_from_the_sensor(count, window):
    crops = {}
    with closing(Grabber.open(sensor_settings())) as grabber:
        for frame in islice(grabber, count):
            crops[frame.index] = frame.crop(Window(*window)).tolist()
            frame.release()
    return crops


def start_owner():
    """An unprivileged process that captures, with the light on, and then freezes. Returns its id."""
    settings = sensor_settings()
    devices.DEVICE.chmod(0o666)
    if owner := os.fork():
        _, status = os.waitpid(owner, os.WUNTRACED)
        assert os.WIFSTOPPED(status)
        return owner
    try:
        os.setuid(NOBODY)
        _held = list(islice(Grabber.open(settings), 3))
        os.kill(os.getpid(), signal.SIGSTOP)
    finally:
        os._exit(1)


def kill(owner):
    os.kill(owner, signal.SIGKILL)
    os.waitpid(owner, 0)


def check_present():
    devices.check_present()


def misuse():
    """The name of the error that each mistake gets."""
    with closing(devices.GrabberDevice()) as device:
        file, buffer, word = device._file.fileno(), device.buffer, struct.Struct("I").pack
        device.write(Register.RING_ADDRESS, buffer.address)

        def invalidate(start, size):
            return fcntl.ioctl(file, devices._INVALIDATE, struct.pack("QQ", start, size))

        mistakes = {
            "another address": lambda: os.pwrite(file, word(buffer.address + 256), Register.RING_ADDRESS),
            "a seventh slot": lambda: os.pwrite(file, word(1 << 6), Register.RING_GIVE),
            "past the registers": lambda: os.pwrite(file, word(0), 256 + Register.RING_ADDRESS),
            "between registers": lambda: os.pwrite(file, word(0), Register.RING_ADDRESS + 1),
            "half a word": lambda: os.pwrite(file, bytes(2), Register.CONTROL),
            "writable frames": lambda: mmap.mmap(file, mmap.PAGESIZE),
            "writable registers": lambda: mmap.mmap(file, mmap.PAGESIZE, offset=devices._REGISTERS_OFFSET),
            "a map past the frames": lambda: device._map(0, buffer.size_bytes + mmap.PAGESIZE),
            "a map past the registers": lambda: device._map(devices._REGISTERS_OFFSET, 2 * mmap.PAGESIZE),
            "a range past the end": lambda: invalidate(buffer.size_bytes - 1, 2),
            "a range that wraps": lambda: invalidate(2**64 - 1, 2),
        }
        errors = dict.fromkeys(mistakes)
        for name, mistake in mistakes.items():
            try:
                mistake()
            except OSError as error:
                errors[name] = errno.errorcode[error.errno]
    return errors


def wait_for_one_frame():
    """What a long wait for the interrupt returns, and the share of it that was used."""
    patience_s = 300
    device = devices.GrabberDevice()
    with closing(
        Grabber(sensor_settings(test_pattern=True, frame_rate_fps=5.0), device, device.buffer)
    ) as on:
        next(iter(on))
        began_s = time.monotonic()
        return device.wait_for_interrupt(patience_s), (time.monotonic() - began_s) / patience_s


def cache_work_of_a_crop(window):
    """The sizes that the kernel's own routine was asked to invalidate."""
    tracing = Path("/sys/kernel/tracing")
    shell(f"mount -t tracefs none {tracing}")
    (tracing / "kprobe_events").write_text("p:sync arch_sync_dma_for_cpu size=%x1:u64")
    with closing(Grabber.open(sensor_settings(test_pattern=True))) as grabber:
        frame = next(iter(grabber))
        (tracing / "events/kprobes/sync/enable").write_text("1")
        frame.crop(Window(*window))
        (tracing / "events/kprobes/sync/enable").write_text("0")
    lines = (tracing / "trace").read_text().splitlines()
    return [int(line.partition("size=")[2]) for line in lines if "size=" in line]


def watch_vivid(count, features, pressing=None, pixel_format=None):
    """What a V4L2 camera gives, while one of its buttons is pressed after the first frame."""
    settings = SensorSettings("v4l2", device="/dev/video0", width_px=320, height_px=180, frame_rate_fps=10.0)
    settings = msgspec.structs.replace(settings, timeout_s=60.0, features={"osd_text_mode": 2} | features)
    formats = {name: place for name, place in v4l2._FORMATS.items() if pixel_format in (None, name.decode())}
    with mock.patch.object(v4l2, "_FORMATS", formats):
        link = v4l2.V4l2Link(settings)
    exposures = []
    with closing(Camera(link, settings)) as camera:
        for frame in islice(camera, count):
            if pressing and not exposures:
                link._set(link._controls()[pressing], 0)
            seen = (
                {"lost": frame.reason} if isinstance(frame, LostFrame) else {"row": frame.pixels[-1].tolist()}
            )
            exposures.append({"index": frame.index, "time_s": frame.time_s} | seen)
    return exposures


def answer(name, arguments):
    try:
        return {"result": globals()[name](*arguments)}
    except IrispoleError as error:
        return {"refusal": str(error)}
    except Exception:
        return {"crash": traceback.format_exc()}


if __name__ == "__main__":
    print("ready", flush=True)
    for request in sys.stdin:
        print(f"answer {json.dumps(answer(*json.loads(request)))}", flush=True)
