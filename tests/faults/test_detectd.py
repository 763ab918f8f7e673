"""What a stall or a restart of detectd must not change about the eyes that reach the site."""

import json
import shutil

from support.rig import let_pass, record_walk
from support.waiting import wait_for


def test_frames_that_waited_in_the_cameras_queue_are_as_old_as_their_exposure(rig, walk):
    rig.start("receive", "--most-age=2")
    rig.start_pole(walk)
    wait_for(rig.received)
    for switch in ("silent", "queued"):
        (rig.folder / switch).touch()
    let_pass(5)
    before = len(rig.spooled())
    (rig.folder / "silent").unlink()
    # Two eyes may be of a walker from before the stall. The next was exposed in its first second or so.
    (waited,) = wait_for(lambda: rig.spooled()[before + 2 : before + 3])
    (path,) = wait_for(lambda: [path for path in rig.received() if waited in path.name])
    assert (path.parent.name, json.loads(path.read_text())["age_s"] > 3) == ("stale", True)


def test_nobody_inherits_a_lens_verdict_when_passage_numbers_start_again(rig, walk, tmp_path):
    wearer = record_walk(tmp_path, 2048, "--seed=3", "--lenses=textured")
    rig.start("receive", "--most-age=600")
    rig.start_pole(walk, STAND_IN_CUED="1")
    verdicts = []
    for starts, recording in enumerate((walk, wearer, walk)):
        before = set(rig.received())
        wait_for(lambda starts=starts: rig.status["counts"]["service"].get("starts", 0) >= starts + 2)
        wait_for(lambda: all(rig.status["running"].values()))
        shutil.copy(recording, rig.folder / "next").rename(rig.folder / "cue.irisrec")
        wait_for(lambda before=before: len(set(rig.received()) - before) == 2)
        verdicts.append(
            {json.loads(path.read_text())["lens"]["verdict"] for path in set(rig.received()) - before}
        )
        rig.units["detectd"].kill()
    assert verdicts == [{"clear"}, {"textured"}, {"clear"}]
