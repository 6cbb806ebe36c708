import json
from pathlib import Path

from unletter.models.presets import KINDS
from unletter.training.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manual_gives_every_setting_as_it_is_defined():
    def shown(value):
        return "" if value is None else f"`{json.dumps(value)}`"

    manual = (DOCS / "training.md").read_text(encoding="utf-8")
    for name, field in Settings.model_fields.items():
        others = ", ".join(
            f"{preset} {shown(kind.defaults[name])}"
            for preset, kind in KINDS.items()
            if name in kind.defaults
        )
        assert f"| `{name}` | {shown(field.default)} | {field.description} | {others} |" in manual
