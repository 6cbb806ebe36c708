"""Download the models that training with a preset needs: fetch_models.py PRESET."""

import sys

from unletter.finding.finder import available_detector
from unletter.runtime.console import say
from unletter.training.settings import load_settings
from unletter_trainer.job.preflight import fetch_pretrained

if __name__ == "__main__":
    available_detector("auto", say)
    fetch_pretrained(load_settings(preset=sys.argv[1]), resuming=False)
