"""The matcher of release 0.1.0, as a baseline: Gabor phase codes and a masked Hamming distance over turns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from irispole.core.geometry import Floats, Ints
from irispole.core.values import PATTERN_SHAPE, Pattern

_CHUNK = 256  # codes compared at once, which bounds memory


@dataclass(frozen=True)
class Coder:
    rows: int = 16
    columns: int = 256
    outer_rows_left_out: int = 1  # the limbus has little texture, and any error of the circle
    wavelengths: tuple[float, ...] = (14.0, 28.0)  # in columns of the code
    bandwidth: float = 0.55
    fragile_share: float = 0.2  # of the bits: those whose response is nearest zero flip easily
    most_turn_deg: float = 22.0

    def encode(self, pattern: Pattern) -> Ints:
        """Bit planes by columns: 1 and -1, or 0 for a bit that is masked."""
        size = self.columns, self.rows
        usable: Floats = (pattern.mask > 0).astype(np.float32)
        pixels = pattern.pixels.astype(np.float32) * usable
        # Masked pixels take the local mean, so that the edge of a lid does not read as texture.
        spread, weight = (cv2.GaussianBlur(np.tile(x, 3), (0, 0), 10, None, 1.5) for x in (pixels, usable))
        width = PATTERN_SHAPE[1]
        detail: Floats = (pixels - (spread / (weight + 1e-3))[:, width:-width]) * usable
        kept = self.rows - self.outer_rows_left_out
        detail, usable = (cv2.resize(x, size, interpolation=cv2.INTER_AREA)[:kept] for x in (detail, usable))
        frequencies = np.fft.fftfreq(self.columns).clip(1e-9, None)
        planes = []
        for wavelength in self.wavelengths:
            gabor = np.exp(-(np.log(frequencies * wavelength) ** 2) / (2 * np.log(self.bandwidth) ** 2))
            response = np.fft.ifft(np.fft.fft(detail) * gabor)
            parts = np.stack([response.real, response.imag]) * (usable > 0.75)
            strengths = np.abs(parts[parts != 0])
            least = np.quantile(strengths, self.fragile_share) if strengths.size else 0
            planes.append(np.sign(parts) * (np.abs(parts) > least))
        return np.reshape(planes, (-1, self.columns)).astype(np.int8)

    def distances(self, probes: Sequence[Ints], gallery: Sequence[Ints]) -> Floats:
        """Probes by gallery: about 0.45 for different eyes, and 0 for the same bits.

        Agreement over few bits is weaker evidence, so it is scaled as Daugman does.
        """
        result = np.empty((len(probes), len(gallery)), np.float32)
        turns = round(self.most_turn_deg / 360 * self.columns)
        for left in range(0, len(gallery), _CHUNK):
            enrolled = np.array(gallery[left : left + _CHUNK], np.float32)
            enrolled = enrolled.reshape(len(enrolled), -1).T
            known, typical_bits = np.abs(enrolled), len(enrolled) / 2
            for top in range(0, len(probes), _CHUNK):
                codes, best = np.array(probes[top : top + _CHUNK], np.float32), np.float32(0)
                for turn in range(-turns, turns + 1):
                    turned = np.roll(codes, turn, axis=2).reshape(len(codes), -1)
                    best = np.maximum(
                        best, turned @ enrolled / np.sqrt((np.abs(turned) @ known + 1) * typical_bits)
                    )
                result[top : top + _CHUNK, left : left + _CHUNK] = (0.5 - best / 2).clip(0, None)
        return result
