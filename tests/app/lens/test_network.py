from types import SimpleNamespace

import numpy as np
import pytest

from irispole.core.interfaces import Tensor
from irispole.vision.circles import Boundaries
from irispole.vision.lens.network import LensNetwork, view
from irispole.vision.stages import Analysis
from irispole.vision.unroll import unroll
from support.shapes import IRIS, PUPIL, crop_of, plain_eye, segmentation_of

NOON = 384  # the pattern's column


def analysed(image, **lids):
    crop, segmentation, found = crop_of(image), segmentation_of(**lids), Boundaries(IRIS, PUPIL)
    return Analysis(crop, segmentation, found, unroll(crop, segmentation, found))


def test_exposure_hardly_changes_the_view():
    bright, dim = (view(analysed(plain_eye(1, (0, level, 250), texture=0.1)))[8:-8] for level in (160, 80))
    assert bright.std() > 10
    assert np.abs(bright.astype(int) - dim).mean() < 1.5


def test_nothing_on_a_lid_reaches_the_network():
    plain = plain_eye(1)
    painted = plain.copy()
    painted[:95] = np.random.default_rng(0).integers(256, size=painted[:95].shape)
    first, second = (view(analysed(image, upper_lid_y=105)) for image in (plain, painted))
    assert np.array_equal(first, second)
    assert not first[40:, NOON].any()


def test_a_sector_counts_as_much_as_it_can_be_seen():
    cells = np.full((1, 2, 16, 1), -32, np.int8)
    cells[0, :, 11:13] = 112  # either side of noon
    engine = SimpleNamespace(run=lambda _: [cells], outputs=[Tensor("sectors", cells.shape, 4)])
    logit = LensNetwork(engine).logit
    assert logit(analysed(plain_eye(1))) == pytest.approx((14 * -2 + 2 * 7) / 16, abs=0.05)
    assert logit(analysed(plain_eye(1), upper_lid_y=130)) == pytest.approx(-2, abs=0.01)
