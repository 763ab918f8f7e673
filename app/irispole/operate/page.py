"""What the monitor and the PC's reports share: one look, one set of words, and pages that need no network."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from irispole.vision.resample import thumbnail_factor

_HERE = Path(__file__).parent
# Only those reasons that do not read well as they are.
_REASONS = {
    "eye_without_iris": "no iris in the eye",
    "focus_unknown": "too dark or noisy to judge the focus",
    "iris_outside_eye": "iris outside any eye",
    "iris_size": "iris of an unlikely size",
    "link_full": "segmentd was not listening",
    "low_score": "detector unsure",
    "no_circle": "no circle fits",
    "no_iris": "no iris found",
    "no_pupil": "no pupil found",
    "no_texture": "too plain to be an iris",
    "occluded": "iris too covered, or overexposed",
    "pupil_size": "pupil of an unlikely size",
    "ring_overflow": "dropped from the full ring",
    "unfinished": "never reached the segmenter",
}
_SIDES = {"left": "Left eye", "right": "Right eye"}


def render(template: Path, /, **values: Any) -> str:
    """With the .css and .js of the same name inside it. No other script can run there."""
    style, script = (
        "".join(path.read_text("utf-8") for path in paths if path.exists())
        for paths in ((_HERE / f"page{kind}", template.with_suffix(kind)) for kind in (".css", ".js"))
    )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _HERE]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"worded": worded, "eye_name": eye_name, "file_name": lambda path: Path(path).name}
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template.name).render(values, style=style, script=script, digest=digest)


def data_uri(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def worded(reason: str) -> str:
    return _REASONS.get(reason, reason.replace("_", " "))


def eye_name(side: str | None) -> str:
    return _SIDES.get(side or "", "Eye")


def sketch(shape: Sequence[int], thumbnail: bytes, candidates: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """A frame as page.js draws it, from its thumbnail as a JPEG and the fields of each `Candidate`."""
    factor = thumbnail_factor(tuple(shape))
    return {
        "image": data_uri(thumbnail),
        "size": [side // factor * factor for side in reversed(shape)],
        "eyes": [
            {
                "boxes": [[round(v) for v in box] for box in (found["eye_box"], found["iris_box"]) if box],
                "tone": "weak" if found["focus"] is None else "warn" if found["rejected"] else "good",
                "text": _caption(found),
            }
            for found in sorted(candidates, key=lambda found: (found["iris_box"] or found["eye_box"])[0])
        ],
    }


def _caption(found: Mapping[str, Any]) -> str:
    verdict = worded(found["rejected"] or "accepted")
    if found["focus"] is None:
        return f"Candidate, score {found['score']:.2f}: {verdict}"
    return f"{eye_name(found['side'])}, focus {found['focus']:.3g}: {verdict}"
