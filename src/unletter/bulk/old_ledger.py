"""Recognising the outputs in a ledger of version 1.

It names files that were never written, and does not say where the others came from. But it holds a
digest of each finished job's settings, input and output. Where today's command and files give that
digest, the output is that input's own, and untouched.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unletter.models.folder import GRAPH

RELEASE = "0.2.0"
OPTIONS = (
    *("model", "locator", "detector", "method", "seed", "region", "mask", "only", "keep"),
    *("dry_run", "save_mask", "report_text", "strip_metadata"),
)
SHIPPED_LOCATOR = "04701a8703a1abc5"
SHIPPED_FOR_METHOD = {"erase": "2f3b5e9f21d4f7b1", "inpaint": "f7160c250fe36f75"}


def _digest(folder: Path | None, shipped: str | None) -> str | None:
    return hashlib.sha256((folder / GRAPH).read_bytes()).hexdigest()[:16] if folder else shipped


def old_settings(options: Mapping[str, Any], detector: str) -> object:
    """As that release noted them, for these options and the detector in use."""
    models = (
        _digest(options["locator"], SHIPPED_LOCATOR),
        _digest(options["model"], SHIPPED_FOR_METHOD.get(options["method"])),
    )
    identity = " ".join([detector, options["method"], *filter(None, models)])
    return [RELEASE, {name: str(options[name]) for name in OPTIONS}, identity]
