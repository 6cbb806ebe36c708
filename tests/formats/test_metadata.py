"""Once something is erased, only the metadata that is known to be harmless stays."""

import struct

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from edits import dark, exif_with_thumbnail, nothing, tiff_bytes, whiten_corner
from pictures import loaded, saved
from unletter.formats.registry import SUFFIXES, rewrite_file

pillow_heif.register_heif_opener()
Tag = ExifTags.Base
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- SECRET -->
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:ps="http://ns.adobe.com/photoshop/1.0/" xmlns:new="urn:tomorrow" new:words="SECRET"
 ps:Credit="Agency &amp; Co">
<dc:title><r:Alt><r:li xml:lang="en" new:note="SECRET">Mine</r:li></r:Alt></dc:title>
<ps:TextLayers><r:Bag><r:li ps:LayerText="SECRET"/></r:Bag></ps:TextLayers>
<xmp:PageInfo><new:image>SECRET</new:image></xmp:PageInfo><xmp:Thumbnails>SECRET</xmp:Thumbnails>
</r:Description></r:RDF></x:xmpmeta>"""
CAPTION = b"\x1c\x02\x78\0\x07Caption"
IPTC = CAPTION + b"\x1c\x02\xca\0\x06SECRET"


def resource(code, data, name=b"\0\0"):
    return b"8BIM" + code.to_bytes(2) + name + len(data).to_bytes(4) + data + bytes(len(data) % 2)


RESOURCES = (
    resource(0x040C, b"SECRET")
    + resource(0x0FA0, b"SECRET")
    + resource(0x07D0, b"SECRET", b"\x01a")
    + resource(0x07D1, b"Outline", b"\x01b")
    + resource(0x0BB7, b"\x01b")
    + resource(0x0404, IPTC)
)


@pytest.mark.parametrize("into", [None, ".webp"])
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_unknown_tags_and_properties_go_and_known_ones_stay(file_format, into):
    exif = Image.Exif()
    exif[Tag.Artist], exif[0xC7FF] = "Ann", "SECRET"
    exif.get_ifd(ExifTags.IFD.Exif).update({Tag.MakerNote: b"SECRET", Tag.FNumber: 2.5})
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    content = saved(
        dark(), file_format, exif=exif.tobytes(), xmp=XMP, pnginfo=text, thumbnails=[32]
    )
    result = rewrite_file(content, whiten_corner, into=SUFFIXES.get(into))
    assert (content.count(b"SECRET"), result.count(b"SECRET")) == (8, 0)
    assert b'<r:li xml:lang="en">Mine</r:li>' in result
    assert b'ps:Credit="Agency &amp; Co"' in result
    assert loaded(result).getexif()[Tag.Artist] == "Ann"
    assert loaded(result).getexif().get_ifd(ExifTags.IFD.Exif) == {Tag.FNumber: 2.5}
    assert not loaded(result).info.get("thumbnails")
    assert rewrite_file(content, nothing) == content


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_thumbnails_and_xmp_that_cannot_be_parsed_go(file_format):
    exif = exif_with_thumbnail(b"SECRET")
    result = rewrite_file(saved(dark(), file_format, exif=exif, xmp=XMP[:-9]), whiten_corner)
    assert b"SECRET" not in result
    assert loaded(result).getexif()[Tag.Artist] == "Ann"


def test_a_png_keeps_only_the_standards_keywords():
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Holiday")
    text.add_text("mxfile", "SECRET")
    text.add_text("application/vnd.excalidraw+json", "SECRET", zip=True)
    text.add_itxt("workflow", "SECRET")
    text.add(b"mkBT", b"SECRET")
    result = rewrite_file(saved(dark(), "PNG", pnginfo=text), whiten_corner)
    assert (loaded(result).text, b"SECRET" in result) == ({"Title": "Holiday"}, False)


def test_a_jpegs_previews_go_and_its_caption_and_clipping_path_stay():
    segments = {0xED: b"Photoshop 3.0\0" + RESOURCES, 0xE5: b"SECRET", 0xEE: b"SECRET"}
    segments[0xFE] = b"\0\1SECRET"
    extra = b"".join(struct.pack(">BBH", 255, m, len(p) + 2) + p for m, p in segments.items())
    plain = saved(dark(), "JPEG", extra=extra) + saved(dark((16, 16)), "JPEG")
    for content in (plain, saved(dark(), "MPO", save_all=True, append_images=[dark((32, 32))])):
        result = rewrite_file(content, whiten_corner)
        assert (result.count(b"\xff\xd8\xff"), b"SECRET" in result) == (1, False)
        assert (CAPTION in result) == (b"Outline" in result) == (content is plain)


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_keeps_its_caption_and_its_place_on_earth(order):
    blocks = {700: XMP, 33723: IPTC, 34377: RESOURCES, 37724: b"SECRET", 65000: b"SECRET"}
    tags = [(tag, 7, len(block), block) for tag, block in blocks.items()]
    tags += [(33550, 12, 3, (0.5, 0.25, 0)), (315, 2, 0, "Zoë 王".encode())]
    content = tiff_bytes(np.array(dark()), extratags=tags, byteorder=order)
    result = rewrite_file(content, whiten_corner)
    assert b"SECRET" not in result
    assert all(part in result for part in (b">Mine<", CAPTION, "Zoë 王".encode()))
    assert loaded(result).tag_v2[33550] == (0.5, 0.25, 0)


@pytest.mark.parametrize("file_format", ["BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_what_follows_the_picture_goes(file_format):
    assert b"SECRET" not in rewrite_file(saved(dark(), file_format) + b"SECRET", whiten_corner)
