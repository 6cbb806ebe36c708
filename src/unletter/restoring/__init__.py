"""The ink of a line, and the ground under it."""

from typing import Literal

Method = Literal["erase", "inpaint", "blur", "maskout"]
