import numpy as np
import pytest
from PIL import ImageFont

from unletter.errors import UsageError
from unletter.training.style import Style
from unletter_synth.rendering import fonts as font_module
from unletter_synth.rendering.fonts import Fonts, check_fonts
from unletter_synth.rendering.kit import Kit
from unletter_synth.rendering.layout import SynthesisFailed, glyph, set_text
from unletter_synth.rendering.phrases import PROBES, phrase, script_of
from unletter_synth.samples.pairs import whole_pair


@pytest.fixture
def bare(monkeypatch):
    monkeypatch.setattr(font_module, "SYSTEM_FOLDERS", ())
    return Fonts()


@pytest.mark.parametrize("script", PROBES)
def test_each_script_is_drawn_without_missing_glyph_boxes(script, fonts):
    if script not in fonts.by_script:
        pytest.skip(f"no font for {script} is installed")
    rng = np.random.default_rng(0)
    for choice in range(12):
        face, _ = fonts.choose(rng, script, choice)
        box, text = glyph(face, 40, "\U0010fffd").ink, face.drawable(phrase(rng, script, 30))
        assert script_of(text) == script
        assert not any(
            np.array_equal(glyph(face, 40, c).ink, box) for c in text if box.any() and c != " "
        )
        assert set_text(face, 40, [text], 10).ink.any()


def test_synthesis_needs_no_installed_font(bare, study):
    assert list(bare.by_script) == ["latin"]
    light, heavy = (whole_pair(study, Style(font=choice), 1, Kit()) for choice in (0, 11))
    assert light.stroke_mask.any()
    assert not np.array_equal(light.image, heavy.image)


def test_characters_that_a_face_lacks_are_left_out(bare):
    (face,) = bare.by_script["latin"]
    assert np.array_equal(set_text(face, 40, ["A中B"], 9).ink, set_text(face, 40, ["AB"], 9).ink)
    with pytest.raises(SynthesisFailed):
        set_text(face, 40, ["中文"], 9)


def test_chosen_fonts_replace_the_systems(tmp_path):
    (tmp_path / "broken.ttf").write_bytes(b"no font")
    with pytest.raises(UsageError, match="no usable font"):
        check_fonts([str(tmp_path)])
    (tmp_path / "own.OTF").write_bytes(ImageFont.load_default(20).font_bytes)
    assert [face.file.name for face in Fonts([str(tmp_path)]).by_script["latin"]] == ["own.OTF"]
