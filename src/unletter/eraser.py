"""Erasing whatever a caller holds: a picture, a file of several frames, or a video."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image

from unletter.errors import RedactionInDoubt, UsageError
from unletter.finding.line import Line
from unletter.formats.document import Document
from unletter.formats.frame import Frame
from unletter.formats.kinds import rewritten
from unletter.formats.planes import Plane
from unletter.formats.registry import converted_container, named_container, open_video
from unletter.runtime.atomic import replacing_file
from unletter.selection import Selection
from unletter.stills import EVERYTHING, FilePath, Result, StillEraser
from unletter.video.film import Film, VideoResult, erased_animation, selection_for_video

Note = Callable[[Frame, Plane, Result], object]


class Eraser(StillEraser):
    """Loads the models once. One instance can serve many images, from many threads.

    `model` is a folder that `unletter train` wrote, for the chosen `method`; `locator` is one for
    the built-in detector, and `unblender` one for translucent ink. All default to the shipped
    weights. `seed` picks the inpainter's fill. `threads` is how many each network uses; 0 is one
    for each core.
    """

    def process_frame(
        self, frame: Frame, selection: Selection, read: bool = False
    ) -> Iterator[tuple[Plane, Result]]:
        """Erases each plane in place, as its turn comes."""
        selection = selection.for_frame(frame.number)
        for plane, found in self.search(frame, selection, read):
            yield plane, self.process_plane(plane, selection, found)

    def erased_frames(
        self,
        document: Document,
        selection: Callable[[Frame], Selection],
        note: Note,
        read: bool = False,
    ) -> Iterator[Frame]:
        """`note` is told of each plane. An animation's fills are carried from frame to frame."""
        chosen = selection(next(document.frames())) if document.is_animation else None
        if chosen is None or chosen.redacts:
            for frame in document.frames():
                for plane, result in self.process_frame(frame, selection(frame), read):
                    note(frame, plane, result)
                yield frame
            return
        self.validate(chosen, read)
        for frame, result in erased_animation(self, document, chosen, read):
            note(frame, next(planes := frame.planes()), result)
            own = chosen.for_frame(frame.number)
            for plane in planes:
                note(frame, plane, self.process_plane(plane, own, self.find(plane.view, read, own)))
            yield frame

    def erase_video(
        self,
        source: FilePath,
        target: FilePath,
        selection: Selection = EVERYTHING,
        *,
        all_text: bool = False,
        crf: int | None = None,
        strip_metadata: bool = False,
    ) -> VideoResult:
        """Writes `target` whole or not at all. Signs in the scene stay, unless `all_text` is set.

        A redaction that fails its check raises `RedactionInDoubt`, after the file is written.
        """
        source, target = Path(source), Path(target)
        self.validate(selection)
        if not named_container(target):
            raise UsageError(f"{target} is not named as a video")
        if target.exists() and target.samefile(source):
            raise UsageError(f"the output would replace the input {source}")
        video = open_video(source)
        into = converted_container(source, video.container, target)
        with replacing_file(target, like=source) as file:
            film = Film(self, video, selection_for_video(selection, all_text))
            result = film.write(file, strip_metadata, into, crf)
        if result.remaining:
            raise RedactionInDoubt(result, result.remaining)
        return result

    @overload
    def erase(
        self, image: FilePath, selection: Selection = ..., *, strip_metadata: bool = ...
    ) -> Image.Image: ...
    @overload
    def erase[Picture: (bytes, Image.Image, np.ndarray)](
        self, image: Picture, selection: Selection = ..., *, strip_metadata: bool = ...
    ) -> Picture: ...

    def erase[Picture: (bytes, Image.Image, np.ndarray)](
        self,
        image: Picture | FilePath,
        selection: Selection = EVERYTHING,
        *,
        strip_metadata: bool = False,
    ) -> Picture | Image.Image:
        """Gives back the kind that it was given, and a PIL image for a path. Arrays are RGB.

        A redaction that fails its check raises `RedactionInDoubt`, which holds the output.
        """
        remaining: list[Line] = []

        def note(_: Frame, __: Plane, result: Result) -> None:
            remaining.extend(result.remaining)

        def edit(frame: Frame) -> None:
            for plane, result in self.process_frame(frame, selection):
                note(frame, plane, result)

        def frames(document: Document) -> Iterator[Frame]:
            return self.erased_frames(document, lambda _: selection, note)

        output = rewritten(image, edit, frames, strip_metadata or selection.redacts)
        if remaining and selection.redacts:
            raise RedactionInDoubt(output, remaining)
        return output


@cache
def _default_eraser() -> Eraser:
    return Eraser()


@overload
def erase(image: FilePath, selection: Selection = ...) -> Image.Image: ...
@overload
def erase[Picture: (bytes, Image.Image, np.ndarray)](
    image: Picture, selection: Selection = ...
) -> Picture: ...


def erase[Picture: (bytes, Image.Image, np.ndarray)](
    image: Picture | FilePath, selection: Selection = EVERYTHING
) -> Picture | Image.Image:
    """`Eraser().erase`, with the shipped models loaded on the first call and kept."""
    return _default_eraser().erase(image, selection)
