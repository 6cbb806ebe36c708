"""Where the text is."""

from typing import Literal

Detector = Literal["auto", "paddle", "builtin"]
