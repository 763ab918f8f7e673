import numpy as np

from irispole.core.config import Config
from irispole.wiring.profiles import DEFAULT
from irispole_models.data.eyes import load_eyes, read_labelled
from irispole_sim.pc import Pc


def test_usable_area_follows_the_masks_that_people_drew(data):
    """IRISSEG cuts out lids but not lashes or glints, so it is an upper bound. -s shows the figures."""
    segmenter, shares = Pc(DEFAULT, Config()).still_segmenter(), []
    for entry in load_eyes(data / "iitd"):
        if entry.split == "val":
            image, mask = read_labelled(entry)
            analysis = segmenter.analyse(image)
            if analysis and analysis.quality:
                iris, pupil = map(analysis.crop.placement.circle, (analysis.found.iris, analysis.found.pupil))
                y, x = np.nonzero(mask)
                in_ring = (np.hypot(x - iris.x, y - iris.y) < iris.r) & (
                    np.hypot(x - pupil.x, y - pupil.y) > pupil.r
                )
                shares.append(
                    (analysis.quality.usable_area, 100 * in_ring.sum() / (np.pi * (iris.r**2 - pupil.r**2)))
                )
    (ours, drawn), correlation = np.median(shares, axis=0), np.corrcoef(np.transpose(shares))[0, 1]
    print(f"{len(shares)} eyes: usable_area {ours:.0f}, IRISSEG {drawn:.0f}, correlation {correlation:.2f}")
    assert len(shares) > 100
    assert drawn - 12 < ours < drawn + 1
    assert correlation > 0.75
