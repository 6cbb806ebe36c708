"""Download the models that training needs, or fail: fetch_models.py CONFIG PRESET [DETECTOR]."""

import sys
from pathlib import Path

from unletter.errors import UnletterError
from unletter.finding.ocr import model_folders
from unletter.training.settings import load_settings
from unletter_trainer.job.preflight import fetch_pretrained


def fetch(config: str, preset: str, detector: str | None = None) -> None:
    settings = load_settings(Path(config), preset=preset, detector=detector)
    if settings.detector not in ("builtin", "none"):
        model_folders()
    fetch_pretrained(settings, resuming=False)


if __name__ == "__main__":
    try:
        fetch(*sys.argv[1:])
    except UnletterError as error:
        sys.exit(f"fetch_models.py: {error}")
