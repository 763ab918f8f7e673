"""open-iris's encoder and matcher on our patterns, set up as in its default pipeline. Runs in its own venv.

Given a file of patterns, it writes their distances beside it, and prints the seconds that a pair takes.
"""

import sys
import time
from pathlib import Path

import cv2
import iris
import numpy as np

FILTER = iris.ConvFilterBank(maskisduplicated=False)
REFINE = iris.FragileBitRefinement((0.0001, 0.275, np.radians(5)), "polar", maskisduplicated=False)
ENCODE, MATCHER = iris.IrisEncoder(), iris.HammingDistanceMatcher()
SIZE = 512, 128  # what its filters are made for
CHECKED_PAIRS = 200


def template(pixels, mask):
    sheet = iris.NormalizedIris(
        normalized_image=cv2.resize(pixels, SIZE), normalized_mask=cv2.resize(mask, SIZE) == 255
    )
    return ENCODE(REFINE(FILTER(sheet)))


def all_distances(templates):
    """Its matcher's formula as matrix products, since a pair at a time would take an hour."""
    masks = np.array([each.mask_codes for each in templates], np.float32)
    signs = masks * (2 * np.array([each.iris_codes for each in templates], np.float32) - 1)
    given, best = MATCHER.params, 1.0

    def halves(codes, shift):
        ours, theirs = (np.split(each, 2, axis=3) for each in (np.roll(codes, shift, axis=3), codes))
        return np.array(
            [a.reshape(len(a), -1) @ b.reshape(len(b), -1).T for a, b in zip(ours, theirs, strict=True)]
        )

    def normalised(differing, compared):
        share = differing / np.maximum(compared, 1)
        return np.maximum(
            given.norm_mean - (given.norm_mean - share) * (given.norm_gradient * compared + 0.5), 0
        )

    for shift in range(-given.rotation_shift, given.rotation_shift + 1):
        compared = 2 * halves(masks, shift)  # it counts each half's bits twice
        differing = compared / 2 - halves(signs, shift)
        total = compared.sum(0)
        by_halves = (normalised(differing, compared) * compared).sum(0) / np.maximum(total, 1)
        by_halves[compared[1] == 0] = given.norm_mean  # as it does, whatever the other half holds
        best = np.minimum(best, np.where(total, (normalised(differing.sum(0), total) + by_halves) / 2, 1))
    return best


def main(path):
    templates = [template(*pattern) for pattern in np.load(path)]
    distances = all_distances(templates)
    pairs = np.random.default_rng(0).integers(len(templates), size=(CHECKED_PAIRS, 2))
    start_s = time.process_time()
    own = [MATCHER.run(templates[a], templates[b]) for a, b in pairs]
    print((time.process_time() - start_s) / CHECKED_PAIRS)
    np.testing.assert_allclose(distances[tuple(pairs.T)], own, atol=1e-4)
    np.save(path.with_name("distances.npy"), distances)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
