import json
from pathlib import Path

from unletter.settings import PRESETS, Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manual_gives_every_setting_as_it_is_defined():
    def shown(value):
        return "" if value is None else f"`{json.dumps(value)}`"

    manual = (DOCS / "training.md").read_text(encoding="utf-8")
    for name, field in Settings.model_fields.items():
        others = ", ".join(
            f"{preset} {shown(own[name])}" for preset, own in PRESETS.items() if name in own
        )
        assert f"| `{name}` | {shown(field.default)} | {field.description} | {others} |" in manual
