import numpy as np

from irispole_models.data.writers import EyeWriter
from irispole_models.train.examples import prepare
from support.people import drawn_eye


def test_the_odd_mask_that_covers_its_pupil_is_left_out_and_counted(tmp_path):
    eye, writer = drawn_eye("ann"), EyeWriter(tmp_path)
    for number, mask in enumerate([eye.mask, eye.disc, eye.mask, np.zeros_like(eye.mask)]):
        writer.add(str(number), eye.image, mask, "1", "L")
    writer.finish()
    (source,) = prepare("segmenter", "default", [tmp_path], []).sources
    assert source.endswith("2 eyes with masks, leaving out 1 whose masks cover the pupil")
