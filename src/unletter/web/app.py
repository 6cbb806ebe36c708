"""The endpoints. Uploads stay in memory, and are gone when the reply has been sent."""

import io
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
from fastapi import FastAPI, File, Form, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError
from starlette.formparsers import MultiPartParser

from unletter.bulk.report import Record, place_of, region_record, secrets_in
from unletter.eraser import Eraser
from unletter.errors import UnletterError, UsageError
from unletter.finding.line import Kind
from unletter.formats.frame import Frame
from unletter.formats.images import png_bytes, read_rgb
from unletter.formats.masks import read_mask
from unletter.formats.planes import Plane
from unletter.formats.registry import open_document
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Region
from unletter.redaction import SecretKind
from unletter.selection import Selection, parse_box
from unletter.stills import Result
from unletter.web.guard import Guard

MAX_UPLOAD_BYTES, MAX_AT_ONCE = 100 * 2**20, 3
PATIENCE_S = 10
PREVIEW_SIDE = 2000
MOST_PLACES = 100
PICTURE = {200: {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}}

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
Polygon = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3)]
Upload = Annotated[bytes, File(description="An image file")]


class FoundRegion(BaseModel):
    polygon: Polygon
    score: float
    kind: Kind | None = None
    text: str | None = None


class Found(BaseModel):
    width: int
    height: int
    regions: list[FoundRegion]


def _spared(polygons: list[str]) -> list[Region]:
    try:
        lists = map(TypeAdapter(list[Polygon]).validate_json, polygons)
        return [Region(np.array(polygon, np.float32)) for some in lists for polygon in some]
    except ValidationError as error:
        raise UsageError(
            "spare must be X1,Y1,X2,Y2, or a JSON list of polygons, each a list of [x, y]"
        ) from error


def _outcome(erased: list[Record], remaining: list[Record], redacts: bool) -> dict[str, str]:
    headers = {"Unletter-Remaining": str(len(remaining))}
    if redacts:
        kinds = sorted(secrets_in(erased).items())
        headers["Unletter-Redacted"] = ", ".join(f"{kind}={count}" for kind, count in kinds)
        headers["Unletter-Places"] = " ".join(map(place_of, remaining[:MOST_PLACES]))
    return headers


def create_app(
    eraser: Eraser,
    max_bytes: int = MAX_UPLOAD_BYTES,
    max_at_once: int = MAX_AT_ONCE,
    patience_s: float = PATIENCE_S,
) -> FastAPI:
    MultiPartParser.spool_max_size = max_bytes  # or larger uploads would pass through the disk
    # FastAPI's own documentation pages would load scripts from outside.
    app = FastAPI(title="unletter", version=version("unletter"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, max_bytes, max_at_once, patience_s)

    @app.exception_handler(UnletterError)
    def explain(_: Request, error: UnletterError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.post("/v1/find", response_model=Found)
    def find(image: Upload) -> object:
        """The text in the image's first frame, in pixels of the upright picture."""
        pixels = read_rgb(image)
        found = eraser.find(pixels, read=eraser.detector != "builtin")
        regions = [region_record(region, words=True) for region in found]
        return {"width": pixels.shape[1], "height": pixels.shape[0], "regions": regions}

    @app.post("/v1/preview", response_class=Response, responses=PICTURE)  # type: ignore[arg-type]
    def preview(image: Upload) -> Response:
        """The first frame as an upright PNG of moderate size, for formats that browsers lack."""
        pixels = read_rgb(image)
        return Response(
            png_bytes(scaled(pixels, min(1, PREVIEW_SIDE / (pixels.size / 3) ** 0.5))),
            media_type="image/png",
        )

    @app.post("/v1/erase", response_class=Response, responses=PICTURE)  # type: ignore[arg-type]
    def erase(
        image: Upload,
        region: Annotated[
            list[str] | None, Form(description="X1,Y1,X2,Y2: erase only here")
        ] = None,
        mask: Annotated[
            bytes | None, File(description="Erase what is white, and nothing else")
        ] = None,
        only: Annotated[str | None, Form(description="Erase only the lines that match")] = None,
        keep: Annotated[str | None, Form(description="Leave the lines that match")] = None,
        spare: Annotated[
            list[str] | None,
            Form(description="X1,Y1,X2,Y2: change nothing here; or JSON polygons from /v1/find"),
        ] = None,
        overlay: Annotated[bool, Form(description="Erase only text laid over the picture")] = False,
        redact: Annotated[
            list[str] | None, Form(description=f"Any of {','.join(get_args(SecretKind))}")
        ] = None,
        redact_pattern: Annotated[
            list[str] | None, Form(description="Redact the words that match")
        ] = None,
        brush: Annotated[
            bytes | None, File(description="A mask of more to erase, at any scale")
        ] = None,
        strip_metadata: Annotated[bool, Form()] = False,
    ) -> Response:
        """The file in its own format. `Unletter-Remaining` counts places where text may remain.

        After a redaction, `Unletter-Places` lists them, and `Unletter-Redacted` counts what went.
        """
        spared = [field for field in spare or () if field]
        selection = Selection(
            [parse_box(box) for box in region or ()],
            None if mask is None else read_mask(mask),
            only,
            keep,
            _spared([field for field in spared if "[" in field]),
            None if brush is None else read_mask(brush),
            overlay,
            [parse_box(field) for field in spared if "[" not in field],
            redact or (),
            redact_pattern or (),
        )
        erased, remaining = list[Record](), list[Record]()

        def note(_: Frame, __: Plane, result: Result) -> None:
            erased.extend(region_record(line, words=False) for line in result.erased)
            remaining.extend(region_record(line, words=False) for line in result.remaining)

        document, stream = open_document(image), io.BytesIO()
        frames = eraser.erased_frames(document, lambda _: selection, note)
        document.write(frames, stream, strip_metadata or selection.redacts)
        headers = _outcome(erased, remaining, selection.redacts)
        return Response(stream.getvalue(), headers=headers, media_type=document.media_type)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
