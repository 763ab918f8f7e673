"""From pole to site on loopback: latency, many poles, writes to the eMMC, and memory over a long run."""

import json
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil

from bench.inputs import own_mb
from irispole.core import clock
from irispole.core.config import Config
from irispole.core.values import Verdicts
from irispole.delivery.courier import Courier
from irispole.delivery.seal import parcel_of
from irispole.delivery.spool import Spool
from irispole.matching.passages import Seen, Selection
from irispole.sources.recording import Playback, Recording
from irispole.vision.following import Follower
from irispole.vision.stages import analyse
from irispole.wiring.profiles import DEFAULT
from irispole_sim.pc import Pc
from support.rig import Rig
from support.shapes import sighting
from support.waiting import wait_for

POLES, PEOPLE_PER_S, LOAD_S = 100, 1, 60
PEOPLE_PER_DAY, EMMC_BYTES, ERASE_CYCLES, AMPLIFICATION = 10_000, 8e9, 3000, 10
LONG_RUN_FRAMES = 100_000


def spread_ms(seconds):
    return "median {:.0f} ms, 99th percentile {:.0f}, most {:.0f}".format(
        *1000 * np.percentile(seconds, [50, 99, 100])
    )


def latency(inputs):
    """From the later of the best two frames, which is never after the last sharp one."""
    with Rig(inputs.new()) as rig:
        rig.start("receive")
        rig.start_pole(inputs.compact, NOTE_CAPTURES="1")
        wait_for(rig.received)
        seen, arrived_s = set(rig.received()), {}
        while len(arrived_s) < 60:
            for path in set((rig.site / "accepted").glob("*.json")) - seen:
                seen.add(path)
                arrived_s[path.stem[-32:]] = clock.now_s()
            time.sleep(0.002)
        sharp_s = dict(line.split() for line in (rig.folder / "captures").read_text().splitlines())
    delays_s = [moment_s - float(sharp_s[id_]) for id_, moment_s in arrived_s.items()]
    return {f"From the best frames to the site's folder, {len(delays_s)} eyes": spread_ms(delays_s)}


def _parcels(inputs):
    """Returns a function that seals a fresh delivery of two real patterns."""
    pc = Pc(DEFAULT, config := Config())
    follower, segmenter = Follower(DEFAULT.stages, pc.engine("detector"), config), pc.engine("segmenter")
    crops = (eye.crop for frame in Recording(inputs.compact, Playback()) for eye in follower.see(frame).sharp)
    eye = analyse(DEFAULT.stages, segmenter, next(crops), config)

    def parcel(key):
        both = (Seen(replace(sighting(), live=True, captured_s=clock.now_s()), eye),) * 2
        return parcel_of(Selection(both, both, Verdicts()), config.delivery, key)

    return parcel


def fleet(inputs):
    """Real spools and couriers, all in this process, which shares the machine with the receiver."""
    parcel, lost = _parcels(inputs), []
    with Rig(inputs.new()) as rig:
        routes = [rig.enrol(f"pole{number}", rig.folder / str(number)) for number in range(POLES)]
        receiver, poles = psutil.Process(rig.start("receive").process.pid), []
        for number, route in enumerate(routes):
            spool = Spool(rig.folder / f"{number}/spool", 10**9, lambda *loss: lost.append(loss))
            rig.enter_context(closing(spool))
            poles.append((spool, rig.enter_context(closing(Courier(route, spool, dict, str)))))
        wait_for(lambda: all(courier.connected for _, courier in poles))
        total, start_s, busy_s = (
            2 * POLES * PEOPLE_PER_S * LOAD_S,
            time.monotonic(),
            sum(receiver.cpu_times()[:2]),
        )
        for number in range(total):
            time.sleep(max(start_s + LOAD_S * number / total - time.monotonic(), 0))
            spool, courier = poles[number // 2 % POLES]
            spool.add(parcel(rig.route.matcher_key))
            courier.wake()
        sent_s = time.monotonic() - start_s
        wait_for(lambda: len(rig.received()) + len(lost) >= total)
        share = (sum(receiver.cpu_times()[:2]) - busy_s) / (time.monotonic() - start_s)
        return {
            f"Eyes sent by {POLES} poles": f"{total} in {sent_s:.1f} s",
            "Stored, and accepted as fresh": f"{len(rig.received())}, {len(rig.received('accepted'))}",
            "Age when handed over": spread_ms(
                [json.loads(path.read_bytes())["age_s"] for path in rig.received()]
            ),
            "The receiver's load": f"{share:.0%} of one core, {own_mb(receiver.pid):.0f} MB",
        }


def wear(inputs, count=2000):
    parcel, process = _parcels(inputs)(bytes(range(32))), psutil.Process()
    with closing(Spool(inputs.new() / "spool", 10**9, print)) as spool:
        before = process.io_counters().write_chars
        for _ in range(count):
            spool.add(parcel)
            spool.finish(spool.newest(())[0])
    written = (process.io_counters().write_chars - before) / count
    years = EMMC_BYTES * ERASE_CYCLES / (AMPLIFICATION * written * 2 * PEOPLE_PER_DAY) / 365
    return {
        "One delivery, sealed (measured)": f"{len(parcel.sealed) / 1000:.0f} kB",
        "Written to the spool for it (measured)": f"{written / 1000:.0f} kB",
        f"Life at {PEOPLE_PER_DAY:,} people a day (estimated)": f"{years:.1f} years",
    }


def memory(inputs):
    """People in an endless row, five times as fast as the sensor would show them."""
    rows = {}
    with Rig(inputs.new()) as rig:
        rig.start("receive")
        rig.start_pole(inputs.compact, STAND_IN_FPS="235")
        for share in (0.1, 0.4, 0.7, 1):
            while (counts := rig.status["counts"])["frames"].get("processed", 0) < share * LONG_RUN_FRAMES:
                for path in rig.received():
                    path.unlink()
                time.sleep(1)
            rows[f"After {share * LONG_RUN_FRAMES:,.0f} frames"] = {
                "Eyes": sum(counts["eyes"].values()),
                **{f"{name}, MB": f"{own_mb(unit.process.pid):.0f}" for name, unit in rig.units.items()},
            }
        assert not any(unit.statuses for unit in rig.units.values()), "a restart would hide a leak"
    return rows
