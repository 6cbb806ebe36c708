"""The frame of the HTML reports. They run no script and load nothing from outside."""

import base64
from html import escape

import numpy as np
from PIL import Image

from unletter.formats.pil import encoded
from unletter.imaging.pixels import scaled

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 80rem; padding: 0 1rem }
section { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)) }
figure { margin: 0 } img { max-width: 100% } small { color: #666 }
svg { background: #f4f5f7; display: block }
rect { fill: #2457c5 } polyline { fill: none; stroke: #2457c5; stroke-width: 1.5 }
td, th { padding: .15rem 1.5rem .15rem 0; text-align: left }
"""


def figure(caption: str, picture: np.ndarray, max_side: int = 800) -> str:
    """An (H, W, 3) uint8 RGB picture, held in the page itself."""
    small = Image.fromarray(scaled(picture, min(1, max_side / max(picture.shape))))
    data = base64.b64encode(encoded(small, "JPEG", quality=88)).decode()
    return (
        f'<figure><img alt="{escape(caption)}" src="data:image/jpeg;base64,{data}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def page(title: str, body: str) -> bytes:
    """`title` is text; `body` is HTML."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<title>{escape(title)}</title><style>{STYLE}</style><h1>{escape(title)}</h1>{body}</html>"
    ).encode(errors="replace")
