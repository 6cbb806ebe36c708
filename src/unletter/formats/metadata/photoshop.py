"""Photoshop's resource blocks, and the IPTC record that is one of them."""

import struct
from collections.abc import Iterator

IPTC, CLIPPING_PATH_NAME, PATHS = 0x0404, 0x0BB7, range(0x07D0, 0x0BB7)
# Resolution, the names and colours of spot channels, and the copyright flag and address.
HARMLESS = {0x03ED, 0x03EE, 0x03EF, 0x0415, 0x0435, 0x040A, 0x040B, CLIPPING_PATH_NAME}
# By record: the character set; captions, credits, places and dates. Previews have higher numbers.
IPTC_FIELDS = {1: {0, 90}, 2: {*range(123), 130, 131, 135}}


def harmless_iptc(record: bytes) -> bytes:
    kept, start = [], 0
    while record.startswith(b"\x1c", start):
        group, field, size = struct.unpack_from(">BBH", record, start + 1)
        end = start + 5
        if size & 0x8000:  # the real size follows, in that many bytes
            end += size & 0x7FFF
            size = int.from_bytes(record[start + 5 : end])
        if field in IPTC_FIELDS.get(group, ()):
            kept.append(record[start : end + size])
        start = end + size
    return b"".join(kept)


def _resources(block: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each one's code, name and data. The name begins with its length."""
    start = 0
    while block.startswith(b"8BIM", start):
        code, name_length = struct.unpack_from(">HB", block, start + 4)
        size_at = start + 6 + (name_length + 2) // 2 * 2
        (size,) = struct.unpack_from(">I", block, size_at)
        yield code, block[start + 6 : start + 7 + name_length], block[size_at + 4 :][:size]
        start = size_at + 4 + size + size % 2


def _even(data: bytes) -> bytes:
    return data + bytes(len(data) % 2)


def harmless_resources(block: bytes) -> bytes:
    """Of the paths, only the one that cuts the picture out stays. Others may outline letters."""
    resources, kept = list(_resources(block)), b""
    clipping = b"".join(data for code, _, data in resources if code == CLIPPING_PATH_NAME)
    for code, name, data in resources:
        if code in (IPTC, *HARMLESS) or (code in PATHS and clipping.startswith(name)):
            data = harmless_iptc(data) if code == IPTC else data
            kept += b"8BIM" + code.to_bytes(2) + _even(name) + len(data).to_bytes(4) + _even(data)
    return kept
