"""Round trips through real files. The edit here paints a known box, so every pixel is checked."""

import io
import struct
from contextlib import suppress

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, JpegImagePlugin

from edits import dark, exif_with_thumbnail, nothing, tiff_bytes, whiten_corner, with_white_corner
from pictures import gradient, lettered, loaded, psnr, saved
from unletter import ImageError
from unletter.formats.images import read_rgb
from unletter.formats.registry import SUFFIXES, rewrite_file

pillow_heif.register_heif_opener()
Tag = ExifTags.Base
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
LOSSLESS = [
    *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
    *(("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")),
    *(("WEBP", mode, {"lossless": True, "exact": True}) for mode in ("RGB", "RGBA")),
    ("GIF", "P", {}),
    ("HEIF", "RGB", {"quality": -1, "chroma": 444, "matrix_coefficients": 0}),
]
WITH_EXIF = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"]


def noise(rng, mode, size):
    if mode == "I;16":
        pixels = rng.integers(0, 65536, size[::-1], np.uint16)
        pixels[-1, -1] = 65535
        return Image.fromarray(pixels)
    pixels = rng.integers(0, 256, (*size[::-1], 4), np.uint8)
    pixels[-1, -1, :3] = 255
    image = Image.fromarray(pixels)
    return image.convert(mode) if mode.endswith("A") else image.convert("RGB").convert(mode)


@pytest.mark.parametrize(("file_format", "mode", "options"), LOSSLESS)
def test_lossless_files_change_only_where_erased(file_format, mode, options):
    rng = np.random.default_rng(0)
    for size in [(1, 1), *rng.integers(2, 70, (5, 2)).tolist()]:
        content = saved(noise(rng, mode, tuple(size)), file_format, **options)
        before, after = loaded(content), loaded(rewrite_file(content, whiten_corner))
        assert (after.format, after.mode, after.size) == (before.format, before.mode, before.size)
        assert after.info.get("compression") == before.info.get("compression")
        old, new = (np.array(i.convert("RGBA") if i.mode == "P" else i) for i in (before, after))
        inside = np.zeros(size[::-1], bool)
        inside[: (size[1] + 1) // 2, : (size[0] + 1) // 2] = True
        assert np.array_equal(new[~inside], old[~inside])
        shown = new >> 8 if mode == "I;16" else np.array(after.convert("RGB"))
        assert shown[inside].min() >= 250
        assert rewrite_file(content, nothing) == content


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_sixteen_bit_colour_keeps_every_bit(channels):
    pixels = np.random.default_rng(0).integers(0, 65536, (20, 30, channels), np.uint16)
    codecs = [(imagecodecs.png_encode, imagecodecs.png_decode)]
    if channels > 2:
        codecs.append(
            (
                lambda p: tiff_bytes(p, photometric="rgb", compression="lzw", byteorder=">"),
                lambda c: tifffile.imread(io.BytesIO(c)),
            )
        )
    for encode, decode in codecs:
        result = decode(rewrite_file(bytes(encode(pixels)), whiten_corner))
        assert np.array_equal(result[10:], pixels[10:])
        assert (result[:10, :15, 0] == 65535).all()


@pytest.mark.parametrize("depth", [8, 10])
def test_lossless_avif_stays_lossless(depth):
    pixels = (
        np.random.default_rng(0)
        .integers(0, 2**depth, (24, 32, 3))
        .astype(np.uint8 if depth == 8 else np.uint16)
    )
    content = bytes(imagecodecs.avif_encode(pixels, bitspersample=depth))
    result = imagecodecs.avif_decode(rewrite_file(content, whiten_corner))
    assert np.array_equal(result[12:], pixels[12:])
    assert (result[:12, :16] == 2**depth - 1).all()


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options",
    [{"quality": 60, "subsampling": 2}, {"quality": 97, "subsampling": 0, "progressive": True}],
)
def test_jpeg_keeps_its_tables_and_subsampling(mode, options):
    content = saved(dark().convert(mode), "JPEG", comment="mine", **options)
    before, after = loaded(content), loaded(rewrite_file(content, whiten_corner))
    assert (after.mode, after.quantization, after.info["comment"]) == (
        mode,
        before.quantization,
        b"mine",
    )
    assert JpegImagePlugin.get_sampling(after) == JpegImagePlugin.get_sampling(before)
    assert after.info.get("progressive") == before.info.get("progressive")
    painted = Image.fromarray(with_white_corner(np.array(before.convert("RGB")))).convert(mode)
    assert psnr(after, loaded(saved(painted, "JPEG", **options))) > 42
    assert rewrite_file(content, nothing) == content


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", WITH_EXIF)
def test_orientation_is_honoured_once(file_format, orientation):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    content = saved(dark(), file_format, exif=exif.tobytes())
    expected = with_white_corner(read_rgb(content))
    assert expected.shape[:2] == ((96, 64) if orientation > 4 else (64, 96))
    for options in ({}, {"strip_metadata": True}, {"into": SUFFIXES[".bmp"]}):
        shown = ImageOps.exif_transpose(loaded(rewrite_file(content, whiten_corner, **options)))
        assert psnr(shown.convert("RGB"), expected) > 30


@pytest.mark.parametrize("edit", [whiten_corner, nothing])
@pytest.mark.parametrize("file_format", WITH_EXIF)
def test_metadata_stays_unless_it_is_stripped(file_format, edit):
    exif = Image.Exif()
    exif[Tag.Artist] = "Ann Other"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "WGS-84"
    content = saved(dark(), file_format, exif=exif.tobytes(), icc_profile=PROFILE, dpi=(300, 300))
    kept, stripped = (rewrite_file(content, edit, strip) for strip in (False, True))
    assert loaded(kept).getexif()[Tag.Artist] == "Ann Other"
    assert loaded(kept).getexif().get_ifd(ExifTags.IFD.GPSInfo) == {18: "WGS-84"}
    assert b"Ann Other" not in stripped
    assert b"WGS-84" not in stripped
    for result in map(loaded, (kept, stripped)):
        assert result.info["icc_profile"] == PROFILE
        assert result.info.get("dpi") == loaded(content).info.get("dpi")
    if edit is nothing and file_format not in ("AVIF", "HEIF"):
        assert np.array_equal(loaded(stripped), loaded(content))


def test_a_tiffs_preview_page_goes():
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(np.array(dark()))
        writer.write(np.array(dark((24, 16))), subfiletype=1)
    assert loaded(rewrite_file(buffer.getvalue(), whiten_corner)).n_frames == 1


@pytest.mark.parametrize("file_format", ["TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF"])
def test_every_frame_is_erased(file_format):
    pictures = [Image.fromarray(gradient(seed, (96, 64)) // 2) for seed in range(3)]
    for picture in pictures:
        picture.paste("white", (80, 48, 96, 64))
    content = saved(
        pictures[0],
        file_format,
        save_all=True,
        append_images=pictures[1:],
        duration=[40, 80, 120],
        loop=2,
        lossless=True,
    )
    before, after = loaded(content), loaded(rewrite_file(content, whiten_corner))
    assert (after.n_frames, after.info.get("loop")) == (3, before.info.get("loop"))
    for old, new in zip(ImageSequence.Iterator(before), ImageSequence.Iterator(after), strict=True):
        expected = with_white_corner(np.array(old.convert("RGB")))
        assert psnr(new.convert("RGB"), expected) > (30 if file_format in ("AVIF", "HEIF") else 99)
        assert new.info.get("duration") == old.info.get("duration")
    with pytest.raises(ImageError, match="several frames"):
        rewrite_file(content, nothing, into=SUFFIXES[".jpg"])


def test_a_transparent_animation_does_not_smear():
    pictures = [Image.new("RGBA", (40, 40)) for _ in range(3)]
    for step, picture in enumerate(pictures):
        picture.paste("red", (10 * step, 25, 10 * step + 8, 35))
    content = saved(pictures[0], "GIF", save_all=True, append_images=pictures[1:], disposal=2)
    for new, old in zip(
        ImageSequence.Iterator(loaded(rewrite_file(content, whiten_corner))), pictures, strict=True
    ):
        assert np.array_equal(np.array(new.convert("RGBA"))[20:, :, 3], np.array(old)[20:, :, 3])


@pytest.mark.parametrize("hidden_in", ["alpha", "transparent colour", "both"])
def test_text_does_not_survive_in_or_under_the_alpha_channel(hidden_in, eraser):
    letters = lettered(ground=np.zeros((220, 400, 3), np.uint8), fill="white").image
    colour = np.full_like(letters, 90) if hidden_in == "alpha" else letters
    alpha = letters[..., 0] * (hidden_in != "transparent colour")
    result = np.array(loaded(eraser.erase(saved(np.dstack([colour, alpha]), "PNG"))))
    assert np.ptp(result, axis=(0, 1)).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("file_format", [*WITH_EXIF, "GIF", "BMP"])
def test_damaged_files_raise_image_errors_and_nothing_else(file_format):
    rng = np.random.default_rng(0)
    content = saved(
        noise(rng, "RGB", (40, 40)),
        file_format,
        exif=exif_with_thumbnail(b"") if file_format != "TIFF" else b"",
    )
    with pytest.raises(ImageError):
        rewrite_file(content[: len(content) // 2], whiten_corner)
    for _ in range(40):
        damaged = bytearray(content)
        damaged[rng.integers(min(300, len(content)))] = rng.integers(256)
        with suppress(ImageError):
            assert rewrite_file(bytes(damaged), whiten_corner)


def test_past_the_pixel_limit_nothing_is_decoded():
    content = bytearray(saved(Image.new("L", (8, 8)), "BMP"))
    content[18:26] = struct.pack("<II", 10_000, 9_000)
    with pytest.raises(ImageError, match="limit of 80 megapixels"):
        rewrite_file(bytes(content), None)


def test_a_bmp_keeps_its_alpha_channel():
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header = (
        struct.pack("<IiiHHII", 108, 8, -6, 1, 32, 3, pixels.size) + bytes(16) + masks + bytes(52)
    )
    content = b"BM" + struct.pack("<III", 122 + pixels.size, 0, 122) + header + pixels.tobytes()
    before, after = (np.array(loaded(c)) for c in (content, rewrite_file(content, whiten_corner)))
    assert np.array_equal(after[..., 3], pixels[..., 3])
    assert np.array_equal(after[3:], before[3:])
    assert (after[:3, :4, :3] == 255).all()
