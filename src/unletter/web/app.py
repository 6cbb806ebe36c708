"""The endpoints. Uploads stay in memory, and are gone when the reply has been sent."""

import io
import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, File, Form, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser

from unletter.bulk.report import Record, place_of, region_record, secrets_in
from unletter.eraser import Eraser
from unletter.errors import UnletterError
from unletter.formats.frame import Frame
from unletter.formats.images import frame_of, png_bytes, shown_on_white
from unletter.formats.masks import read_mask
from unletter.formats.planes import Plane
from unletter.formats.registry import open_document
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box
from unletter.selection import Selection, parse_box
from unletter.stills import Result
from unletter.web import fields
from unletter.web.fields import Found, FrameNumber, Redact, RedactPattern, Upload
from unletter.web.guard import Guard
from unletter.web.mending import brushed, mended

MAX_UPLOAD_BYTES, MAX_AT_ONCE = 100 * 2**20, 3
PATIENCE_S = 10
PREVIEW_SIDE = 2000
MOST_PLACES = 100
PICTURE = {200: {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}}

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain


class _Outcome:
    """What the reply's headers tell of an erasure."""

    def __init__(self) -> None:
        self._erased, self._remaining = list[Record](), list[Record]()

    def note(self, frame: Frame, _: Plane, result: Result) -> None:
        for records, lines in ((self._erased, result.erased), (self._remaining, result.remaining)):
            records += (region_record(line, False) | {"frame": frame.number} for line in lines)

    def headers(self, redacts: bool) -> dict[str, str]:
        places, kinds = self._remaining[:MOST_PLACES], sorted(secrets_in(self._erased).items())
        redacted = {"Unletter-Redacted": ", ".join(f"{kind}={count}" for kind, count in kinds)}
        return {
            "Unletter-Erased": str(len(self._erased)),
            "Unletter-Remaining": str(len(self._remaining)),
            "Unletter-Places": " ".join(map(place_of, places)),
            "Unletter-Frames": " ".join(str(place["frame"]) for place in places),
        } | (redacted if redacts else {})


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
    def find(
        image: Upload,
        frame: FrameNumber = 0,
        redact: Redact = None,
        redact_pattern: RedactPattern = None,
    ) -> object:
        """The text in one frame, or the secrets in it, in pixels of the upright picture."""
        pixels = shown_on_white(frame_of(document := open_document(image), frame))
        selection = Selection(redact=redact or (), redact_patterns=redact_pattern or ())
        if selection.redacts:
            found = eraser.choose(pixels, selection).erased
        else:
            found = eraser.find(pixels, read=eraser.detector != "builtin")
        size = {"width": pixels.shape[1], "height": pixels.shape[0]}
        regions = [region_record(region, words=True) for region in found]
        return size | {"frames": document.extent.frames, "regions": regions}

    @app.post("/v1/preview", response_class=Response, responses=PICTURE)  # type: ignore[arg-type]
    def preview(
        image: Upload,
        frame: FrameNumber = 0,
        side: Annotated[
            int, Form(ge=0, description="At most this squared, on white; 0 is exact, with alpha")
        ] = PREVIEW_SIDE,
    ) -> Response:
        """One frame as an upright PNG, for formats that browsers lack."""
        chosen = frame_of(open_document(image), frame)
        pixels = shown_on_white(chosen) if side else chosen.shown()
        scale = min(1, side / Box.of(pixels).area ** 0.5) if side else 1
        return Response(png_bytes(scaled(pixels, scale)), media_type="image/png")

    @app.post("/v1/mend", response_class=Response, responses=PICTURE)  # type: ignore[arg-type]
    def mend(
        image: Upload, strokes: Annotated[str, Form(description="JSON: [{points, radius}]")]
    ) -> Response:
        """The first frame as a PNG, filled under the strokes. No text is looked for."""
        frame = frame_of(open_document(image), 0)
        mask = brushed(fields.strokes_of(strokes), Box.of(frame.upright(frame.pixels)))
        for plane in frame.planes():
            eraser.process_plane(plane, Selection(brush=mask), [])
        return Response(png_bytes(frame.shown()), media_type="image/png")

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
        redact: Redact = None,
        redact_pattern: RedactPattern = None,
        brush: Annotated[
            bytes | None, File(description="A mask of more to erase, at any scale")
        ] = None,
        strip_metadata: Annotated[bool, Form()] = False,
        search: Annotated[bool, Form(description="If false, only the strokes are applied")] = True,
        strokes: Annotated[
            str, Form(description="JSON: [{points, radius, frame, restores}], applied last")
        ] = "[]",
        layer: Annotated[
            list[bytes] | None, File(description="What the filling strokes show, for each frame")
        ] = None,
    ) -> Response:
        """The file in its own format. `Unletter-Erased` counts the lines that went.

        `Unletter-Remaining` counts places where text may remain, and `Unletter-Places` and
        `Unletter-Frames` list them. After a redaction, `Unletter-Redacted` counts what went.
        """
        spared = [field for field in spare or () if field]
        selection = Selection(
            [parse_box(box) for box in region or ()],
            None if mask is None else read_mask(mask),
            only,
            keep,
            fields.spared_lines([*filter(fields.is_json, spared)]),
            None if brush is None else read_mask(brush),
            overlay,
            [parse_box(field) for field in spared if not fields.is_json(field)],
            redact or (),
            redact_pattern or (),
        )
        document, stream, outcome = open_document(image), io.BytesIO(), _Outcome()
        erased = eraser.erased_frames(document, lambda _: selection, outcome.note)
        frames = erased if search else document.frames()
        frames = mended(frames, document, fields.strokes_of(strokes), layer or ())
        document.write(frames, stream, strip_metadata or selection.redacts)
        headers = outcome.headers(selection.redacts)
        return Response(stream.getvalue(), headers=headers, media_type=document.media_type)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
