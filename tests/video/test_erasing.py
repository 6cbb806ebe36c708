"""Which text goes from a video, in which frames, and what comes in its place."""

import io
import json
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageSequence

from clips import RATE, panned, read_clip, scenery, subtitled, worst_errors, write_clip
from pictures import command, gradient, lettered, saved
from unletter import ImageError, Selection
from unletter.cli.main import main
from unletter.finding.line import Line
from unletter.imaging.regions import Box
from unletter.training.settings import load_settings
from unletter.video.span import Span
from unletter_synth.material.inputs import prepared
from waiting import HANG_S, wait_for

UNSEEN = 30
"""In levels. The letters differ from any ground here by more than twice that."""


@pytest.fixture
def erased(eraser, tmp_path):
    def call(frames, selection=None, by=eraser, **options):
        source, target = write_clip(tmp_path / "in.mp4", frames), tmp_path / "out.mp4"
        result = by.erase_video(source, target, selection or Selection(), **options)
        return read_clip(target, frames[0].shape[1::-1]), result

    return call


def with_sign(scene):
    image = Image.fromarray(scene)
    draw = ImageDraw.Draw(image)
    draw.rectangle((80, 40, 250, 90), (235, 230, 210))
    draw.text((95, 48), "BAKERY", (110, 30, 20), ImageFont.load_default(34))
    return np.array(image)


def test_subtitles_go_from_their_first_frame_to_their_last_and_the_true_ground_is_back(erased):
    grounds = panned(scenery(1), 26)
    frames = list(grounds)
    for number in range(3, 11):
        frames[number] = subtitled(grounds[number], "Where were you?")
    for number, strength in enumerate([1] * 7 + [0.7, 0.4, 0.15], 11):
        frames[number] = subtitled(grounds[number], "Down by the old mill", strength=strength)
    output, result = erased(frames)
    assert worst_errors(output, grounds).max() < 20
    times = [time * RATE for _, *times in result.erased for time in times]
    assert times == pytest.approx([3, 11, 11, 21], abs=1.1)


def test_one_short_word_between_two_searches_goes(erased):
    grounds = panned(scenery(1), 22, (1, 0))
    frames = [subtitled(f, "No.", (140, 138)) if 6 <= n < 14 else f for n, f in enumerate(grounds)]
    assert worst_errors(erased(frames)[0], grounds).max() < UNSEEN


def test_a_video_of_any_small_size_is_taken(erased):
    for side in (2, 16, 34):
        output, result = erased([frame[:side, :side] for frame in panned(scenery(0), 6)])
        assert (len(output), result.differs) == (6, False)


def test_nothing_is_carried_across_a_cut(erased):
    marked = scenery(2)
    marked[125:150, 60:200] = marked[125:150, 60:200] // 4 + 190
    grounds = panned(marked, 8, (0, 0)) + panned(255 - scenery(3), 8, (0, 0))
    frames = [subtitled(f, "Down by the old mill") if n > 3 else f for n, f in enumerate(grounds)]
    output = np.int16(erased(frames)[0])
    assert worst_errors(output[:8], grounds[:8]).max() < UNSEEN
    assert np.abs(output - grounds)[8:, 130:148, 60:200].mean() < 20
    assert np.abs(np.diff(output[8:], axis=0)).max() < 8, "a fill on a still ground stands still"


def test_a_sign_stays_unless_all_text_is_asked_for(erased):
    grounds = panned(with_sign(scenery(4)), 14)
    frames = [subtitled(frame, "Fresh bread at last") for frame in grounds]
    output, result = erased(frames)
    assert worst_errors(output[:, :100], np.array(grounds)[:, :100]).max() < UNSEEN
    assert [[line.kind for line, *_ in some] for some in (result.erased, result.kept)] == [
        ["overlay"],
        ["scene"],
    ]
    for number, frame in enumerate(erased(frames, all_text=True)[0]):
        assert frame[46 - number : 86 - number, 86 - 2 * number : 244 - 2 * number].min() > 150


def test_a_counter_that_changes_with_each_frame_goes(erased):
    grounds = panned(gradient(0, (400, 220)) // 2, 14)
    frames = [subtitled(f, f"CAM 2  14:07:{n + 25}", (20, 12)) for n, f in enumerate(grounds)]
    assert worst_errors(erased(frames)[0], grounds).max() < UNSEEN


def test_credits_that_scroll_go(erased):
    grounds = panned(scenery(5) // 3, 24, (0, 0))
    frames = list(grounds)
    for row, text in enumerate(("Directed by", "Anna Moreno", "Music Karl Weiss")):
        frames = [subtitled(f, text, (50, 110 + 42 * row - 5 * n)) for n, f in enumerate(frames)]
    assert worst_errors(erased(frames)[0], grounds).max() < UNSEEN


def test_a_mask_and_a_spared_box_hold_in_every_frame(erased):
    grounds = panned(scenery(6), 10)
    frames = [subtitled(frame, "Down by the old mill") for frame in grounds]
    mask = np.zeros(frames[0].shape[:2], np.uint8)
    mask[18:42, 268:292] = 255
    for frame in frames:
        frame[20:40, 270:290] = 255
    output = erased(frames, Selection(mask=mask))[0]
    assert worst_errors(output[:, :100], np.array(grounds)[:, :100]).max() < UNSEEN + 10
    assert worst_errors(output[:, 100:], np.array(frames)[:, 100:]).max() < UNSEEN
    output = erased(frames, Selection(spared_boxes=[(0, 100, 120, 176)]))[0]
    assert worst_errors(output[:, :, :116], np.array(frames)[:, :, :116]).max() < UNSEEN
    assert output[:, 100:, 130:].max() < 225


def test_a_brush_works_on_a_video_without_text(erased):
    grounds = np.array(panned(scenery(6), 10))
    frames, brush = grounds.copy(), np.zeros(grounds.shape[1:3], bool)
    frames[:, 20:40, 270:290], brush[18:42, 268:292] = 255, True
    assert worst_errors(erased(frames, Selection(brush=brush))[0], grounds).max() < UNSEEN + 10


def test_lines_are_chosen_by_what_they_say(erased, reading_eraser):
    picture = lettered()
    output = erased([picture.image] * 4, Selection(only="555"), reading_eraser)[0]
    stays, goes = (box.slices for box in picture.boxes)
    assert worst_errors(output[:, *stays], [picture.image[stays]] * 4).max() < UNSEEN
    assert worst_errors(output[:, *goes], [picture.ground[goes]] * 4).max() < UNSEEN


def test_a_secret_goes_if_one_frame_shows_it_or_a_pointer_crosses_it(erased, reading_eraser):
    blank = np.full((176, 320, 3), 240, np.uint8)
    mail, phone = ("anna@example.org", 22, (20, 20)), ("+44 20 7946 0958", 22, (20, 120))
    frames = [lettered(ground=blank, lines=lines).image for lines in ([mail], [mail, phone])]
    frames += [frames[0].copy(), blank]
    frames[2][18:50, 62:92] = 240
    output, result = erased(frames, Selection(redact=["email", "phone"]), reading_eraser)
    assert output.min() > 220
    shown = [
        (line.secret, round(start * RATE), round(end * RATE)) for line, start, end in result.erased
    ]
    assert shown == [("email", 0, 3), ("phone", 1, 2)]


def test_an_animations_fill_stands_still(eraser):
    grounds = panned(scenery(7), 5, (0, 0))
    for number, ground in enumerate(grounds):
        ground[20:40, 10 * number : 10 * number + 20] = 0
    images = [Image.fromarray(subtitled(ground, "Down by the old mill")) for ground in grounds]
    content = saved(images[0], "PNG", save_all=True, append_images=images[1:], duration=80)
    output = Image.open(io.BytesIO(eraser.erase(content)))
    frames = np.int16([frame.convert("RGB") for frame in ImageSequence.Iterator(output)])
    assert np.abs(np.diff(frames[:, 100:], axis=0)).max() <= 1
    assert frames[:, 100:].max() < 225
    assert np.array_equal(frames[:, :100], np.array(grounds)[:, :100])


def test_videos_in_a_folder_are_done_with_its_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "in").mkdir()
    grounds = panned(with_sign(scenery(4)), 8)
    write_clip(folder / "a [b].mp4", [subtitled(frame, "Fresh bread") for frame in grounds])
    plain = write_clip(folder / "plain.mkv", panned(scenery(8), 3))
    (folder / "cut.mkv").write_bytes(plain.read_bytes()[:200])
    (folder / "c.png").write_bytes(saved(lettered().image, "PNG"))
    line = ["erase", "in", "-o", "out", "--detector", "builtin", "--report", "r.json"]
    assert main(line) == 1
    said = capsys.readouterr().err
    assert "cut.mkv: " in said
    assert "1 line in the scene stays; --all-text" in said
    assert "2 erased, 1 without text, 1 failed" in said
    assert (tmp_path / "out/plain.mkv").read_bytes() == plain.read_bytes()
    ((found,),) = (
        f["erased"] for f in json.loads((tmp_path / "r.json").read_text())["images"][0]["frames"]
    )
    assert (found["start"], found["end"]) == (0, round(8 / RATE, 3))
    assert main(line) == 1
    assert "3 done before" in capsys.readouterr().err
    assert main([*line[:1], "in/a [b].mp4", "-o", "dry.mp4", *line[4:6], "--dry-run"]) == 0
    drawn = np.int16(read_clip("dry.mp4")[4])
    assert (drawn[110:, :, 0] - drawn[110:, :, 1] > 120).sum() > 200
    assert main(["erase", "in/plain.mkv", "-o", "still.png", *line[4:6]]) == 1
    assert "its output must be one too" in capsys.readouterr().err
    monkeypatch.setattr("unletter.formats.video.kinds.find_spec", lambda _: None)
    assert main(["erase", "in/plain.mkv", "-o", "x.mkv", *line[4:6]]) == 1
    assert "needs the video extra" in capsys.readouterr().err


def test_ctrl_c_stops_a_long_video_and_leaves_nothing(tmp_path):
    source = write_clip(tmp_path / "in.mkv", panned(scenery(9), 24), "-pix_fmt yuv420p -g 99")
    long = tmp_path / "long.mkv"
    subprocess.run(
        [*f"ffmpeg -v error -stream_loop 300 -i {source} -c copy".split(), long], check=True
    )
    line = command("erase", long, "-o", tmp_path / "out/clean.mkv", "--detector", "builtin")
    heeding = ["env", "--default-signal=INT"]  # a shell's background jobs ignore it
    with subprocess.Popen([*heeding, *line], stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(tmp_path.glob("out/.*partial")))
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=HANG_S)[1]
    assert not any((tmp_path / "out").iterdir())


def test_the_picture_interface_names_a_video_as_such(eraser, tmp_path):
    with pytest.raises(ImageError, match="a video"):
        eraser.erase(write_clip(tmp_path / "in.mp4", panned(scenery(0), 2)))


def test_training_takes_frames_spread_over_a_video(tmp_path):
    frames = [np.full((176, 320, 3), 3 * number, np.uint8) for number in range(6 * RATE)]
    write_clip(tmp_path / "show.mp4", frames)
    for place in (tmp_path, tmp_path / "show.mp4"):
        sources = prepared([place], load_settings(detector="none"), tmp_path / "run")[0]
        levels = [np.mean(Image.open(source.path)) / 3 / RATE for source in sources]
        assert levels == pytest.approx([1, 3, 5], abs=0.2)


@pytest.mark.parametrize(("score", "goes"), [(0.75, False), (0.98, True)])
def test_what_stands_still_on_still_ground_goes_only_if_it_is_surely_text(score, goes):
    """A row of windows looks as much like an overlay as a clock does."""
    span = Span(line := Line(Box(0, 0, 300, 60).corners(), score=score, overlay=0.99), 0, 4)
    span.note_sighting(line, is_chosen=True)
    span.note_motion([(0, 0)] * 100, 1, 1)
    assert (span.overlay_odds > 0) == goes
