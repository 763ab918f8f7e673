"""Eye images in the framings of ISO/IEC 19794-6, which commercial matchers take instead of patterns."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from irispole.core.geometry import Circle, Gray, Placement, Window
from irispole.core.values import Crop


def cropped_window(iris: Circle) -> Window:
    """Margins of 0.6 radii at the sides and 0.2 above and below."""
    return Window.around(iris.x, iris.y, max(round(3.2 * iris.r), 1), max(round(2.4 * iris.r), 1))


def vga_window(iris: Circle) -> Window:
    return Window.around(iris.x, iris.y, 640, 480)


def framed(crop: Crop, iris: Circle, window_around: Callable[[Circle], Window]) -> tuple[Gray, Circle]:
    """The image, black where nothing was captured, and the iris in it. `iris` is in the crop's pixels."""
    source = crop.surround or crop
    iris = source.placement.inverse().of(crop.placement).circle(iris)
    window = window_around(iris)
    found = window.within(source.pixels.shape)
    before = found.top - window.top, found.left - window.left
    after = window.bottom - found.bottom, window.right - found.right
    image = np.pad(found.of(source.pixels), np.maximum(np.transpose([before, after]), 0))
    return image, Placement(-window.left, -window.top).circle(iris)
