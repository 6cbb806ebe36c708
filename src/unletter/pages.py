"""The frame of the HTML reports. They run no script and load nothing from outside."""

from html import escape

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 80rem; padding: 0 1rem }
section { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)) }
figure { margin: 0 } img { max-width: 100% } small { color: #666 }
svg { background: #f4f5f7; display: block }
polyline { fill: none; stroke: #2457c5; stroke-width: 1.5 }
td, th { padding: .15rem 1.5rem .15rem 0; text-align: left }
"""


def page(title: str, body: str) -> bytes:
    """`title` is text; `body` is HTML."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<title>{escape(title)}</title><style>{STYLE}</style><h1>{escape(title)}</h1>{body}</html>"
    ).encode(errors="replace")
