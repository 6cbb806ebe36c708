"""The forms that the endpoints take and the JSON that they give."""

from typing import Annotated, get_args

import numpy as np
from fastapi import File, Form
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, TypeAdapter, ValidationError

from unletter.errors import UsageError
from unletter.finding.line import Kind
from unletter.imaging.regions import Region
from unletter.redaction import SecretKind

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Polygon = Annotated[list[Point], Field(min_length=3)]

Upload = Annotated[bytes, File(description="An image file")]
FrameNumber = Annotated[int, Form(ge=0, description="Which page or frame, from 0")]
Redact = Annotated[list[str] | None, Form(description=f"Any of {','.join(get_args(SecretKind))}")]
RedactPattern = Annotated[list[str] | None, Form(description="Redact the words that match")]


class FoundRegion(BaseModel):
    polygon: Polygon
    score: float
    kind: Kind | None = None
    text: str | None = None
    secret: str | None = None


class Found(BaseModel):
    width: int
    height: int
    frames: int
    regions: list[FoundRegion]


class Stroke(BaseModel):
    """Of a round brush, in pixels of the upright frame."""

    points: Annotated[list[Point], Field(min_length=1)]
    radius: Annotated[FiniteFloat, Field(gt=0, le=10_000)]
    frame: NonNegativeInt = 0
    restores: bool = False
    """Whether it brings the original back."""


def _parsed[T](kind: type[T], text: str, complaint: str) -> T:
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        raise UsageError(complaint) from error


def strokes_of(text: str) -> list[Stroke]:
    return _parsed(list[Stroke], text, "strokes must be a JSON list of {points, radius}")


def is_json(field: str) -> bool:
    return field.lstrip().startswith(("[", "{"))


def spared_lines(fields: list[str]) -> dict[int, list[Region]]:
    """By frame. A plain list of polygons is for the first."""
    spared: dict[int, list[Region]] = {}
    complaint = "spare must be X1,Y1,X2,Y2, or JSON: a list of polygons, or such lists by frame"
    for field in fields:
        text = field if field.lstrip().startswith("{") else f'{{"0": {field}}}'
        for frame, polygons in _parsed(dict[int, list[Polygon]], text, complaint).items():
            spared.setdefault(frame, []).extend(Region(np.array(p, np.float32)) for p in polygons)
    return spared
