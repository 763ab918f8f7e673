"""The figures on a new model's card."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from irispole.core.bundle import Bundle
from irispole.core.config import load_config
from irispole.matching.code import Encoder
from irispole.vision.lens.network import LensNetwork
from irispole.wiring.profiles import PROFILES
from irispole_models.data.eyes import load_eyes
from irispole_models.data.faces import is_face_dataset, load_faces
from irispole_models.data.lens_sets import analysed, load_lens_set
from irispole_models.engine import OnnxEngine
from irispole_models.train.examples import title
from irispole_sim.evaluate.eyes import mean_dice, run_eyes, trials_of
from irispole_sim.evaluate.faces import HARD, run_faces
from irispole_sim.evaluate.text import percent
from irispole_sim.pc import Pc

_VARIANTS = 200


def validation_figures(bundle: Bundle, datasets: Sequence[Path]) -> dict[str, str]:
    """Of the INT8 network, on each dataset of its own kind that has a validation split."""
    profile, engine = PROFILES[bundle.profile], OnnxEngine.from_bundle(bundle)
    pc, figures = Pc(profile, load_config(profile.defaults)), {}
    for path in datasets:
        if bundle.task == "detector" and is_face_dataset(path):
            pictures = [entry.read() for entry in load_faces(path) if entry.split == "val"]
            tally = run_faces(engine, pictures, pc.config.detect, _VARIANTS)[0][HARD]
            if tally.wanted:
                figures[f"{title(path)}, recall when {HARD.lower()}"] = percent(tally.found, tally.wanted)
        elif bundle.task == "segmenter" and not is_face_dataset(path):
            entries = [entry for entry in load_eyes(path) if entry.split == "val"]
            if entries:
                segmenter = pc.still_segmenter(engine)
                figures[f"{title(path)}, Dice"] = f"{mean_dice(run_eyes(segmenter, entries)):.4f}"
        elif bundle.task == "encoder" and not is_face_dataset(path):
            entries = [entry for entry in load_eyes(path) if entry.split == "val"]
            encoder = Encoder(engine, bundle.files["weights.npz"])
            if entries and (trials := trials_of(run_eyes(pc.still_segmenter(), entries, encoder))):
                figures[f"{title(path)}, equal error rate"] = f"{trials.equal_error_rate():.2%}"
        elif bundle.task == "lens":
            tested = [entry for entry in load_lens_set(path) if entry.network_split == "val"]
            network, judged = LensNetwork(engine), analysed(pc.still_segmenter(), tested)
            errors = [
                (entry.textured, ((network.logit(eye) or 0) > 0) != entry.textured) for entry, eye in judged
            ]
            for textured, name in ((True, "lenses missed"), (False, "genuine eyes accused")):
                if wrong := [error for kind, error in errors if kind == textured]:
                    figures[f"{title(path)}, {name}"] = percent(sum(wrong), len(wrong))
    return figures
