"""The chunks of a PNG file."""

import zlib
from collections.abc import Iterable, Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"
Chunk = tuple[bytes, bytes]


def chunks_of(content: bytes) -> Iterator[Chunk]:
    start, kind = len(SIGNATURE), b""
    while kind != b"IEND" and start < len(content):
        size, kind = int.from_bytes(content[start : start + 4]), content[start + 4 : start + 8]
        yield kind, content[start + 8 : start + 8 + size]
        start += size + 12


def joined(chunks: Iterable[Chunk]) -> bytes:
    return SIGNATURE + b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks
    )
