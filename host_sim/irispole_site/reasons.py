"""Why an eye was refused, and what to do about it."""

from __future__ import annotations

_NO_EYE = "no open eye was found; take it again, closer, with the eye wide open"
_ADVICE = {
    "already_enrolled": "this eye is already enrolled as {detail}",
    "disagrees": "it is not the same eye as this person's other samples; check whose it is, and which side",
    "iris_too_small": "the iris has too few pixels; take it again from closer",
    "no_circle": _NO_EYE,
    "no_iris": _NO_EYE,
    "no_pupil": _NO_EYE,
    "no_sharp_eye": "no eye passed through the focus; walk past again, looking at the pole",
    "no_texture": "it shows no texture of an iris; check that it is a photograph of an eye, and in focus",
    "occluded": "too much of the iris is covered or overexposed; take it again with the eye wide open",
    "other_eye": "its record says that it is of the other eye; check which side it is",
    "out_of_focus": "the iris is blurred; take it again, in focus",
    "printed": "it looks like a print or a screen; take it from the person themselves",
    "pupil_size": "the pupil is too wide or too narrow; take it again in ordinary room light",
    "replayed": "the pole is playing a recording, not watching its camera",
    "several_people": "it shows more than one person; take it again with this person alone",
    "textured": "it looks like a textured contact lens; take it again without the lens",
    "unchecked": "it could not be checked for a lens or a print; take it again with the eye wide open",
    "unreadable": "it cannot be read: {detail}",
}


def explain(refusal: str, detail: str = "") -> str:
    if refusal in _ADVICE:
        return _ADVICE[refusal].format(detail=detail)
    return f"it is too poor to be safe ({refusal.replace('_', ' ')}); take it again"
