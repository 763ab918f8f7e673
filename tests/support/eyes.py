"""A selection made of a plain eye, for tests of what comes after segmentd."""

from dataclasses import replace

from irispole.core import clock
from irispole.core.config import Config, DeliverySettings
from irispole.delivery.seal import parcel_of
from irispole.matching.passages import Seen, Selection
from irispole.vision.fakes import Tally
from irispole.vision.stages import analyse
from irispole.wiring.profiles import DEFAULT
from support.engines import ThresholdSegmenter
from support.shapes import crop_of, plain_eye, sighting

ANALYSIS = analyse(DEFAULT.stages, ThresholdSegmenter(), crop_of(plain_eye(noise=6)), Config())


def parcel(matcher_key, age_s=0.0, live=True, evidence=None, **settings):
    both = (Seen(replace(sighting(), live=live, captured_s=clock.now_s() - age_s), ANALYSIS),) * 2
    tally = Tally()
    tally.add(evidence)
    return parcel_of(Selection(both, both, tally.close()), DeliverySettings(**settings), matcher_key)
