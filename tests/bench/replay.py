"""Whole replays: as fast as possible, at the sensor's pace, and with the segmenter stalled."""

import os
import time

import av
import cv2

from bench.inputs import own_mb
from irispole.core.config import load_config
from irispole.results.folder import FRAMES, ResultsFolder
from irispole.results.reader import Results
from irispole.sources.images import image_files, read_image
from irispole.sources.recording import Playback, Recording
from irispole.wiring.profiles import DEFAULT
from irispole.wiring.replay import Replay
from irispole_sim.pc import Pc


def _baseline_ms(folder):
    """Reading each frame and shrinking it, and nothing else, with every core."""
    files = image_files(folder)
    cv2.setNumThreads(os.cpu_count())
    start_s = time.perf_counter()
    for file in files:
        cv2.resize(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), (256, 256), interpolation=cv2.INTER_AREA)
    elapsed_s = time.perf_counter() - start_s
    cv2.setNumThreads(0)
    return 1000 * elapsed_s / len(files)


def _as_video(folder, path):
    """FFV1, which is lossless."""
    frames = [av.VideoFrame.from_ndarray(read_image(file), "gray") for file in image_files(folder)]
    with av.open(str(path), "w") as video:
        stream = video.add_stream("ffv1", 47, width=frames[0].width, height=frames[0].height, pix_fmt="gray")
        for frame in [*frames, None]:
            video.mux(stream.encode(frame))
    return path


def lossless(inputs):
    packed = inputs.new()
    for file in image_files(inputs.small)[:40]:
        cv2.imwrite(str(packed / f"{file.stem}.png"), cv2.imread(str(file), cv2.IMREAD_GRAYSCALE))
    cases = {
        "PNG": (packed,),
        "FFV1, against the PNGs' baseline": (_as_video(packed, inputs.new() / "walk.mkv"),),
        "PGM": (inputs.small,),
        "PGM, ten times as long": (inputs.large,),
        "PGM, paper profile": (inputs.small, "--profile=paper", "--set=filter.least_variance=0"),
    }
    rows = {}
    for name, case in cases.items():
        folder = case[0] if case[0].is_dir() else packed
        pairs = [(_baseline_ms(folder), inputs.replay(*case)) for _ in range(3)]
        baseline_ms, run = sorted(pairs, key=lambda pair: pair[0] * pair[1].fps)[1]
        rows[name] = {
            "Frames": run.frames,
            "fps": f"{run.fps:.0f}",
            "ms a frame": f"{1000 / run.fps:.1f}",
            "Baseline, ms": f"{baseline_ms:.1f}",
            "Ratio": f"{1000 / run.fps / baseline_ms:.2f}",
            "Whole command, s": f"{run.seconds:.1f}",
            "Memory, MB": f"{run.peak_mb:.0f}",
        }
    return rows


def realtime(inputs):
    rows = {}
    for fps in (47, 94):
        run = inputs.replay(inputs.large, "--realtime", f"--fps={fps}")
        rows[f"Paced at {fps} fps"] = {"Frames": run.frames, "Dropped": run.frames_dropped, "fps": run.fps}
    return rows


def stalled(inputs):
    """Every eye is sent, at the sensor's pace, and the segmenter does nothing until the last frame."""
    config = load_config({}, None, ["filter.enabled=false"])
    pc, folder = Pc(DEFAULT, config), ResultsFolder(inputs.new(), config.output)
    recording = Recording(inputs.repeated(image_files(inputs.large), 2), Playback(realtime=True))
    note = folder.path / "memory"

    def open_stalled():
        engine, before_mb = pc.engine("segmenter"), own_mb(os.getpid())

        def wait(pixels, run=engine.run):
            while (folder.path / FRAMES).read_bytes().count(b"\n") < recording.length:
                time.sleep(1)
            note.write_text(f"{own_mb(os.getpid()):.0f} MB, of which {before_mb:.0f} before the first eye")
            engine.run = run
            return run(pixels)

        engine.run = wait
        return engine

    class Stalled(Pc):
        def engine(self, task):
            return open_stalled() if task == "segmenter" else pc.engine(task)

    summary = Replay([recording], folder, Stalled(DEFAULT, config), lossless=False).run()
    kept = [line.frame for line in Results(folder.path).eyes()][1:]  # the first stalled it
    seen = [x.frame for x in Results(folder.path).frames() for c in x.candidates if not c.rejected]
    return {
        "Frames, and dropped": f"{summary['frames']}, {summary['frames_dropped']}",
        "Eyes sent": summary["eyes_sent"],
        "Kept in the ring": len(kept),
        "They are the newest": "yes" if kept == seen[-len(kept) :] else "no",
        "Counted as ring_overflow": summary["rejections"].get("ring_overflow", 0),
        "segmentd's memory": note.read_text(),
    }
