"""The pole's camera, as a thin lens."""

SENSOR_PX = 4096
FOCUS_M = 1.7
PX_PER_MM = 22.3  # at the focal distance
DEPTH_OF_FIELD_M = 0.15
EXPOSURE_S = 0.001
# The lens's stop is not published. 100 mm at f/11 is assumed,
# which blurs by 9 px at the ends of the depth of field.
APERTURE_MM = 100 / 11


def px_per_mm(distance_m: float) -> float:
    return PX_PER_MM * FOCUS_M / distance_m


def defocus_px(distance_m: float, focus_m: float = FOCUS_M) -> float:
    """The diameter of the blur disc on the sensor. The lens may be focused at infinity."""
    return APERTURE_MM * PX_PER_MM * FOCUS_M * abs(1 / focus_m - 1 / distance_m)
