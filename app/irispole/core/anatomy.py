"""The sizes of a typical adult's eyes, by which pixels become millimetres."""

IRIS_MM = 11.8  # across
EYE_SPACING_MM = 63.0  # between the two pupils
