"""What happens to a picture after its text is in place: lighting, optics, noise and JPEG."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import blurred
from unletter_synth.rendering import colours
from unletter_synth.rendering.chance import log_uniform


@dataclass(frozen=True)
class Camera:
    """One exposure, so that the input and the label can be given the very same."""

    light: np.ndarray | None = None
    """(H, W, 3) uint8 gains, with 128 for 1."""
    blur: float = 0
    sharpening: float = 0
    noise: np.ndarray | None = None
    """(H, W, 3) int16."""
    jpeg_quality: int = 0

    @classmethod
    def draw(cls, rng: Generator, height: int, width: int) -> Camera:
        light = noise = None
        if rng.random() < 0.2:
            field = colours.clouds(rng, height, width, log_uniform(rng, 20, 150)) - 0.6
            if rng.random() < 0.25:  # the edge of a cast shadow
                field = np.clip(field * 8, -0.6, 0.3)
            light = cv2.cvtColor(
                cv2.convertScaleAbs(field, alpha=rng.uniform(15, 80), beta=128), cv2.COLOR_GRAY2RGB
            )
        if rng.random() < 0.22:
            grain = rng.standard_normal((height, width), np.float32) * log_uniform(rng, 0.7, 5)
            noise = cv2.merge([np.rint(grain).astype(np.int16)] * 3)
        blur = log_uniform(rng, 0.4, 1.4) * (rng.random() < 0.12)
        sharpening = rng.uniform(0.3, 1.3) * (rng.random() < 0.15)
        return cls(
            light, blur, sharpening, noise, int(rng.integers(50, 98)) * (rng.random() < 0.45)
        )

    @classmethod
    def in_a_street(cls, rng: Generator, height: int, width: int) -> Camera:
        """Never even light, nor a perfect lens."""
        field = colours.clouds(rng, height, width, log_uniform(rng, 40, 150)) - 0.7
        light = cv2.convertScaleAbs(field, alpha=rng.uniform(30, 80), beta=120)
        grain = np.rint(rng.standard_normal((height, width), np.float32) * rng.uniform(1, 4))
        noise = cv2.merge([grain.astype(np.int16)] * 3)
        return cls(cv2.merge([light] * 3), rng.uniform(0.5, 1.1), 0, noise)

    def softened(self, opacity: np.ndarray) -> np.ndarray:
        return blurred(opacity, self.blur)

    def photograph(self, picture: np.ndarray) -> np.ndarray:
        if self.light is not None:
            picture = cv2.multiply(picture, self.light, scale=1 / 128)
        picture = blurred(picture, self.blur)
        if self.sharpening:
            picture = cv2.addWeighted(
                picture, 1 + self.sharpening, blurred(picture, 1), -self.sharpening, 0
            )
        if self.noise is not None:
            picture = cv2.add(picture, self.noise, dtype=cv2.CV_8U)
        if self.jpeg_quality:
            bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
            _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
            picture = cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        return picture
