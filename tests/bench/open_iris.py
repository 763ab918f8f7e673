"""Times open-iris's geometry and normalisation, set up as in its default pc. Runs in its own venv."""

import json
import sys
import time

import cv2
import iris
import numpy as np

CONTOURS, INTERPOLATE, FILTER = (
    iris.ContouringAlgorithm(),
    iris.ContourInterpolation(),
    iris.ContourPointNoiseEyeballDistanceFilter(),
)
ORIENT, CENTRE, SMOOTH = iris.MomentOfArea(), iris.BisectorsMethod(), iris.Smoothing()
EXTRAPOLATE = iris.FusionExtrapolation(
    iris.LinearExtrapolation(dphi=360 / 512), iris.LSQEllipseFitWithRefinement(dphi=360 / 512), 0.014
)
NORMALISE = iris.LinearNormalization()


def prepared(image, visible, pupil):
    """It also wants the eye's opening, which our network does not give: the lids run out to two corners."""
    points = cv2.findNonZero(visible)
    left, top, width, height = cv2.boundingRect(points)
    corners = np.array([[[left + share * width, top + height / 2]] for share in (-0.35, 1.35)], np.int32)
    opening = cv2.fillConvexPoly(
        np.zeros_like(visible), cv2.convexHull(np.concatenate([points, corners])), 255
    )
    sclera = (opening > 0) & (visible == 0) & (pupil == 0)
    masks = iris.GeometryMask(pupil_mask=pupil > 0, iris_mask=visible > 0, eyeball_mask=sclera)
    return iris.IRImage(img_data=image, eye_side="left"), masks, iris.NoiseMask(mask=np.zeros_like(sclera))


def geometry(masks, noise):
    polygons = FILTER(INTERPOLATE(CONTOURS(masks)), noise)
    centres = CENTRE(polygons)
    return EXTRAPOLATE(SMOOTH(polygons, centres), centres), ORIENT(polygons)


def main(path):
    times = []
    for image, masks, noise in [prepared(*arrays) for arrays in np.load(path).values()]:
        start_s = time.perf_counter()
        try:
            found = geometry(masks, noise)
        except Exception as error:  # its errors share no base class
            print(f"open-iris refused an eye: {error!r}", file=sys.stderr)
            continue
        middle_s = time.perf_counter()
        NORMALISE(image, noise, *found)
        times.append([middle_s - start_s, time.perf_counter() - middle_s])
    circles, unroll = 1000 * np.median(times, 0)
    print(json.dumps({"circles": circles, "unroll": unroll, "eye_total": circles + unroll}))


if __name__ == "__main__":
    main(sys.argv[1])
