"""`detect` and `segment`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    counted,
    encoding_options,
    lens_option,
    out_option,
    pipeline_options,
)
from irispole_sim.commands.common import Stills, images_argument, open_pc

if TYPE_CHECKING:
    from irispole.sources.images import Encoding


@click.command()
@images_argument
@out_option
@encoding_options
@pipeline_options
def detect(inputs: tuple[Path, ...], out: Path, encoding: Encoding, **settings: Any) -> None:
    """Find the eyes in still images."""
    pc, stills = open_pc(**settings), Stills(inputs, encoding)
    from irispole.results.folder import RESULTS, ResultsFolder
    from irispole.vision.stills import find_eyes

    engine, total = pc.engine("detector"), 0
    folder = ResultsFolder(out, pc.config.output)
    for path, image in stills:
        found = [] if image is None else find_eyes(engine, image, pc.config.detect)
        eyes = [{"eye_box": eye.eye_box, "iris_box": eye.iris_box, "score": eye.score} for eye in found]
        reason = "unreadable" if image is None else None
        folder.append(RESULTS, {"source": str(path.absolute()), "eyes": eyes, "reason": reason})
        total += len(eyes)
    stills.finish(f"{counted(total, 'eye')}\nResults: {out / RESULTS}")


@click.command()
@images_argument
@out_option
@encoding_options
@lens_option
@pipeline_options
def segment(inputs: tuple[Path, ...], out: Path, encoding: Encoding, **settings: Any) -> None:
    """Segment and unroll close-up images of eyes, or ISO/IEC 19794-6 records."""
    pc, stills = open_pc(**settings), Stills(inputs, encoding)
    from irispole.core.values import PRINTED, TEXTURED, Verdicts
    from irispole.results.folder import RESULTS, ResultsFolder
    from irispole.vision.stills import mask_of

    segmenter, fake_check, reasons = pc.still_segmenter(), pc.fake_check(), Counter[str]()
    folder = ResultsFolder(out, pc.config.output)
    for path, still in stills.read():
        image = still.pixels if still else None
        analysis = None if image is None else segmenter.analyse(image)
        fields: dict[str, Any] = {"source": str(path.absolute())}
        if still and still.representation:
            fields |= {"representation": still.representation, "side": still.side}
        if analysis is None:
            fields["reason"] = "unreadable" if image is None else "no_iris"
        else:
            fields["reason"] = analysis.rejected
            focus, fault = pc.profile.stages.judge(analysis.crop, pc.config.filter)
            fields["focus"] = None if fault == "focus_unknown" else focus
        verdicts = fake_check.verdicts(analysis) if analysis else Verdicts()
        reasons["with a textured lens"] += verdicts.refusal == TEXTURED
        reasons["printed"] += verdicts.refusal == PRINTED
        folder.add(
            fields,
            analysis,
            verdicts,
            mask=None if image is None or not analysis else mask_of(analysis, image.shape),
        )
        reasons[fields["reason"] or "ok"] += 1
    outcomes = [
        counted(reasons.pop("ok", 0), "pattern"),
        *(f"{n} {reason}" for reason, n in reasons.most_common() if n),
    ]
    stills.finish(f"{', '.join(outcomes)}\nResults: {out / RESULTS}")
