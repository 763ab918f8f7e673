"""The pole's command on a PC, with a camera that loops a recording and switches that cause faults.

Run it in a folder that holds walk.irisrec. A file there named `dark` stops the sensor, `silent` holds it
up, `queued` keeps its late frames, and `hang-detector` or `hang-segmenter` hangs that engine. The id of all
that reaches the spool's file goes into `spooled`, as the record to check the site against.
"""

import itertools
import os
import time
from dataclasses import replace
from pathlib import Path

from irispole.cli import main
from irispole.core.errors import IrispoleError
from irispole.core.interfaces import LostFrame

os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
from irispole.delivery.spool import Spool
from irispole.door.recent_reads import RecentReads
from irispole.runtime import outbox
from irispole.sources import compact
from irispole_sim.pc import Pc


class Camera:
    live = True

    def __init__(self, fps):
        self.fps, self.frames = fps, list(compact.read(Path("walk.irisrec")))

    def __iter__(self):
        start_s = time.monotonic()
        for index, frame in enumerate(itertools.cycle(self.frames)):
            while Path("silent").exists():
                time.sleep(0.02)
            if Path("dark").exists():
                raise IrispoleError("no frame for 1 s: none began to arrive")
            late_s = time.monotonic() - start_s - index / self.fps
            time.sleep(max(-late_s, 0))
            if late_s > 3 / self.fps and not Path("queued").exists():
                yield LostFrame(index, index / 47, "dropped")
            else:
                yield replace(frame, index=index, time_s=index / 47)

    def close(self):
        pass


class CuedCamera(Camera):
    """Shows each cue.irisrec once, dropping none of its frames. In between it costs no time to watch."""

    def __init__(self):
        pass

    def __iter__(self):
        cue, showing, indices = Path("cue.irisrec"), Path("showing.irisrec"), itertools.count()
        showing.unlink(missing_ok=True)  # the last run was killed, and that walker has gone
        while True:
            frames = [None] * 4
            if cue.exists():
                frames = [*compact.read(cue.rename(showing)), *[None] * 24]
            start_s = time.monotonic()
            for number, frame in enumerate(frames):
                time.sleep(max(start_s + number / 47 - time.monotonic(), 0))
                index = next(indices)
                yield (
                    replace(frame, index=index, time_s=index / 47)
                    if frame
                    else LostFrame(index, index / 47, "dropped")
                )
            showing.unlink(missing_ok=True)


class StandIn(Pc):
    def open_camera(self):
        if "STAND_IN_CUED" in os.environ:
            return CuedCamera()
        return Camera(float(os.environ.get("STAND_IN_FPS", "47")))

    def open_engine(self, bundle):
        engine = super().open_engine(bundle)
        run = engine.run

        def may_hang(pixels):
            if Path(f"hang-{bundle.task}").exists():
                time.sleep(3600)
            return run(pixels)

        engine.run = may_hang
        return engine


def noted(spool, parcel, add=Spool.add):
    add(spool, parcel)
    if not spool.unstored:
        with Path("spooled").open("a") as file:
            file.write(parcel.id + "\n")


def dated(selection, *arguments, seal=outbox.parcel_of):
    parcel = seal(selection, *arguments)
    if "NOTE_CAPTURES" in os.environ:
        with Path("captures").open("a") as file:
            file.write(f"{parcel.id} {max(seen.sighting.captured_s for seen in selection.best)}\n")
    return parcel


def claimed(reads, person, stream, passage, at_s, claim=RecentReads.claim):
    """Notes the capture time of each passage that is about to give a card read."""
    granted = claim(reads, person, stream, passage, at_s)
    if granted:
        with Path("claimed").open("a") as file:
            file.write(f"{at_s}\n")
    return granted


Spool.add, outbox.parcel_of, RecentReads.claim = noted, dated, claimed
main(obj=lambda: StandIn)
