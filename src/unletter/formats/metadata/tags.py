"""The TIFF and EXIF tags that stay. Makers' notes are not among them: they hold previews."""

from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from unletter.formats.metadata.directories import Wanted

ORIENTATION = Tag.Orientation


def _named(names: str) -> dict[int, None]:
    return {Tag[name]: None for name in names.split()}


LOOKS = _named(
    "Orientation XResolution YResolution ResolutionUnit InterColorProfile "
    "WhitePoint PrimaryChromaticities TransferFunction"
)
NOTES = _named(
    "ImageDescription DocumentName PageName PageNumber Artist Copyright Make Model Software "
    "HostComputer DateTime YCbCrPositioning NewSubfileType Rating "
    "RatingPercent XPTitle XPComment XPAuthor XPKeywords XPSubject"
)
POSITION = dict.fromkeys((286, 287))
GEOTIFF = dict.fromkeys((33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113, 50844))
# The settings of a shot, its times, its lens and its comment, as runs of tag numbers.
SHOT_RUNS = (
    *((0x829A, 0x829D), (0x8822, 0x8824), (0x8827, 0x8827), (0x882A, 0x8835), (0x9000, 0x9012)),
    *((0x9101, 0x9102), (0x9201, 0x920A), (0x9214, 0x9214), (0x9286, 0x9292), (0x9400, 0x9405)),
    *((0xA000, 0xA003), (0xA20E, 0xA217), (0xA300, 0xA301), (0xA401, 0xA40A), (0xA40C, 0xA40C)),
    *((0xA420, 0xA420), (0xA430, 0xA43C), (0xA460, 0xA461), (0xA500, 0xA500)),
)
SHOT: Wanted = {
    **{tag: None for first, last in SHOT_RUNS for tag in range(first, last + 1)},
    IFD.Interop: {1: None, 2: None},  # tells sRGB from Adobe RGB
}
HARMLESS: Wanted = {
    **LOOKS,
    **NOTES,
    **POSITION,
    **GEOTIFF,
    IFD.Exif: SHOT,
    IFD.GPSInfo: dict.fromkeys(GPS),
}
