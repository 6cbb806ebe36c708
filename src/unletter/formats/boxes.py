"""The little that AVIF and HEIC need to know of their common container."""

IDENTITY_MATRIX = 0


def box(content: bytes, kind: bytes) -> bytes:
    """The start of the first box of that kind in an ISO media file; zeros if there is none."""
    at = content.find(kind)
    return content[at + len(kind) : at + len(kind) + 8] if at >= 0 else bytes(8)


def is_rgb_coded(content: bytes) -> bool:
    """Only such files can be lossless; the usual conversion to luma and chroma rounds."""
    return (
        b"colrnclx" in content and int.from_bytes(box(content, b"colrnclx")[4:6]) == IDENTITY_MATRIX
    )
