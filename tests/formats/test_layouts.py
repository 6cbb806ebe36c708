"""Seeded files across modes, depths and layouts, each read back by a decoder that the product
does not use for it. Outside the painted box every sample must be as it was."""

import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from edits import nothing, painting, tiff_bytes
from pictures import lettered, loaded, saved
from unletter import ImageError
from unletter.formats.images import read_rgb
from unletter.formats.registry import SUFFIXES, open_document, rewrite_file

BOX = np.s_[3:9, 2:7]
COLOUR_CHANNELS = {"minisblack": 1, "miniswhite": 1, "rgb": 3, "separated": 4}


def samples(rng, depth, count):
    height, width = rng.integers(10, 50, 2)
    pixels = rng.integers(0, 2**depth, (height, width, count))
    pixels[-1, -1] = 2**depth - 1
    return pixels.astype(np.uint16 if depth > 8 else np.uint8)


def packed_rows(pixels, depth):
    rows = ["".join(f"{value:0{depth}b}" for value in row.ravel()) for row in pixels]
    return [np.packbits([int(bit) for bit in row]).tobytes() for row in rows]


def is_equal_outside(new, old):
    same = new == old
    same[BOX] = True
    return new.shape == old.shape and same.all()


def tag(content, name):
    return tifffile.TiffFile(io.BytesIO(content)).pages[0].tags.valueof(name)


def by_libtiff(content):
    """As grey with further channels, or it would turn inks into RGB."""
    with tifffile.TiffFile(file := io.BytesIO(content)) as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(1)
    return np.atleast_3d(imagecodecs.tiff_decode(file.getvalue()))


@pytest.mark.parametrize("seed", range(60))
def test_a_tiff_keeps_every_sample_and_what_it_means(seed):
    rng = np.random.default_rng(seed)
    photometric, depth = str(rng.choice(list(COLOUR_CHANNELS))), int(rng.choice([8, 16]))
    extras, colours = rng.integers(0, 3, rng.integers(3)).tolist(), COLOUR_CHANNELS[photometric]
    pixels = samples(rng, depth, colours + len(extras))
    is_planar = pixels.shape[2] > 1 and rng.random() < 0.3
    compression = rng.choice([None, "lzw", "zlib", "packbits", "zstd", "lzma"])
    content = tiff_bytes(
        np.moveaxis(pixels, 2, 0) if is_planar else pixels.squeeze(),
        photometric=photometric,
        extrasamples=extras,
        planarconfig="separate" if is_planar else "contig" if pixels.shape[2] > 1 else None,
        compression=compression,
        predictor=compression in ("lzw", "zlib") and bool(rng.integers(2)),
        byteorder=str(rng.choice(["<", ">"])),
        bigtiff=bool(rng.integers(2)),
        **({"tile": (16, 16)} if rng.random() < 0.3 else {"rowsperstrip": 7}),
    )
    result = rewrite_file(content, painting(BOX, 255, ("colour", "alpha")))
    new, peak = by_libtiff(result), 2**depth - 1
    assert is_equal_outside(new, pixels)
    white = 0 if photometric in ("miniswhite", "separated") else peak
    assert (new[BOX] == [white] * colours + [peak] * len(extras)).all()
    for name in ("PhotometricInterpretation", "ExtraSamples", "Compression", "Predictor"):
        assert tag(result, name) == tag(content, name)
    assert rewrite_file(content, nothing) == content


def packed_tiff(pixels, depth, photometric=1):
    height, width, data = *pixels.shape[:2], b"".join(packed_rows(pixels, depth))
    tags = {256: width, 257: height, 258: depth, 259: 1, 262: photometric, 273: 110}
    tags |= {278: height, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0\x08\0\0\0\x08\0" + entries + bytes(4) + data


@pytest.mark.parametrize("depth", [1, 2, 4, 10, 12, 14])
def test_a_tiff_of_packed_samples_keeps_its_depth(depth):
    pixels = samples(np.random.default_rng(depth), depth, 1)
    result = rewrite_file(packed_tiff(pixels, depth), painting(BOX, 255))
    pixels[BOX] = 2**depth - 1
    new, expected = (
        cv2.imdecode(np.frombuffer(file, np.uint8), -1) if depth > 8 else np.array(loaded(file))
        for file in (result, packed_tiff(pixels, depth))
    )
    assert np.array_equal(new, expected)
    assert tag(result, "BitsPerSample") == depth


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
@pytest.mark.parametrize("photometric", [0, 1])
def test_a_fax_keeps_its_black_and_white(compression, photometric):
    page = Image.fromarray(samples(np.random.default_rng(0), 1, 1)[..., 0] > 0)
    options = {"compression": compression, "tiffinfo": {262: photometric, 274: 6}}
    content = saved(page, "TIFF", save_all=True, append_images=[page], **options)
    before, after = loaded(content), loaded(rewrite_file(content, painting(BOX, 255)))
    for number in range(2):
        before.seek(number), after.seek(number)
        assert is_equal_outside(np.array(after), np.array(before))
        assert np.array(after)[BOX].all()


@pytest.mark.parametrize("compression", ["webp", "jpeg", "jpeg2000", "png"])
def test_other_tiff_compressions_are_written_without_further_loss(compression):
    content = tiff_bytes(lettered().image, photometric="rgb", compression=compression)
    result = rewrite_file(content, painting(BOX, 255))
    assert is_equal_outside(np.array(loaded(result)), read_rgb(content))
    assert np.abs(read_rgb(content).astype(int) - lettered().image).mean() < 2


def png_of(*chunks):
    whole = (kind + data for kind, data in (*chunks, (b"IEND", b"")))
    parts = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in whole)
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def png_header(pixels, depth, colour_type):
    return b"IHDR", struct.pack(">II5B", *pixels.shape[1::-1], depth, colour_type, 0, 0, 0)


def png_data(pixels, depth):
    return zlib.compress(b"".join(b"\0" + row for row in packed_rows(pixels, depth)))


PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}


@pytest.mark.parametrize(
    ("colour_type", "depth"),
    [(kind, depth) for kind in (0, 2, 4, 6) for depth in (8, 16)]
    + [(kind, depth) for kind in (0, 3) for depth in (1, 2, 4)],
)
def test_a_png_keeps_every_sample(colour_type, depth):
    rng = np.random.default_rng([colour_type, depth])
    pixels = samples(rng, depth, PNG_CHANNELS[colour_type])
    palette = [(b"PLTE", rng.bytes(3 * 2**depth - 3) + b"\xff" * 3)] * (colour_type == 3)
    header, data = png_header(pixels, depth, colour_type), png_data(pixels, depth)
    content = png_of(header, *palette, (b"IDAT", data))
    old, new = (
        np.atleast_3d(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED))
        for file in (content, rewrite_file(content, painting(BOX, 255)))
    )
    assert is_equal_outside(new, old)
    assert (new[BOX][..., :3] == np.iinfo(old.dtype).max).all()


def apng_of(frames, depth, colour_type, place=(0, 0), blends=0):
    def control(number, pixels, place, blends):
        fields = number, *pixels.shape[1::-1], *place, number + 1, 30, 0, blends
        return b"fcTL", struct.pack(">5I2H2B", *fields)

    return png_of(
        png_header(frames[0], depth, colour_type),
        (b"acTL", struct.pack(">II", 2, 3)),
        control(0, frames[0], (0, 0), 0),
        (b"IDAT", png_data(frames[0], depth)),
        control(1, frames[1], place, blends),
        (b"fdAT", (2).to_bytes(4) + png_data(frames[1], depth)),
    )


@pytest.mark.parametrize("colour_type", [0, 2, 4, 6])
def test_a_deep_apng_keeps_its_depth_and_timing(colour_type):
    first = samples(np.random.default_rng(0), 16, PNG_CHANNELS[colour_type])
    second = first.copy()
    second[5:9, 4:10] = ~first[5:9, 4:10]
    content = apng_of([first, second[5:9, 4:10]], 16, colour_type, place=(4, 5))
    result = rewrite_file(content, painting(BOX, 255))
    for new, old in zip(imagecodecs.apng_decode(result), (first, second), strict=True):
        assert is_equal_outside(np.atleast_3d(new), old)
        assert (np.atleast_3d(new)[BOX][..., 0] == 65535).all()
    (image := loaded(result)).seek(1)
    assert (image.info["loop"], round(image.info["duration"], 2)) == (3, 66.67)


def test_a_translucent_apng_frame_leaves_an_opaque_ground_opaque():
    ground, veil = np.full((2, 12, 12, 4), [[[[200, 0, 0, 255]]], [[[0, 0, 100, 102]]]], np.uint8)
    result = loaded(rewrite_file(apng_of([ground, veil], 8, 6, blends=1), painting(BOX, 255)))
    result.seek(1)
    assert result.getpixel((11, 11)) == (120, 0, 40, 255)


def test_a_conversion_shows_what_the_file_showed():
    grey = np.tile(np.arange(0, 4096, 64, dtype=np.uint16), (20, 1))[..., None]
    for photometric, shown in ((1, grey / 4095), (0, 1 - grey / 4095)):
        content = packed_tiff(grey, 12, photometric)
        for suffix, peak in ((".png", 65535), (".bmp", 255)):
            new = np.array(loaded(rewrite_file(content, nothing, into=SUFFIXES[suffix])))
            assert np.abs(np.atleast_3d(new) / peak - shown).max() < 0.003


def cut_after_first_page():
    content = saved(
        Image.new("L", (8, 8)), "TIFF", save_all=True, append_images=[Image.new("L", (8, 8))]
    )
    return content[: tifffile.TiffFile(io.BytesIO(content)).pages[1].offset]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tiff_bytes(np.zeros((8, 8), np.float32)), "floating-point pixels of 32 bits"),
        (lambda: tiff_bytes(np.zeros((8, 8), np.int16)), "signed pixels of 16 bits"),
        (lambda: saved(Image.new("LAB", (8, 8)), "TIFF"), "CIELAB"),
        (lambda: imagecodecs.jpeg8_encode(np.zeros((8, 8), "u2"), bitspersample=12), "12 bits"),
        (cut_after_first_page, "page 2 cannot be found"),
    ],
)
def test_what_cannot_be_read_is_refused_for_its_real_cause(make, cause):
    with pytest.raises(ImageError, match=cause):
        open_document(bytes(make()))
