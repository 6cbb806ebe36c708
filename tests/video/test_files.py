"""What a video file keeps when some of its pixels change."""

import io
import os
import sys

import numpy as np
import psutil
import pytest

from clips import SIZE, ffmpeg, panned, probed, read_clip, scenery, write_clip
from unletter import ImageError
from unletter.formats.registry import named_container, open_video
from unletter.imaging.regions import Box

FRAMES = [frame[:96, :160] for frame in panned(scenery(0), 8)]
BOX, COLOUR = Box(21, 11, 61, 42), (200, 60, 90)
SOUND = "-f lavfi -i sine=d=0.7"
UNEVEN = "-vf settb=1/1000,setpts=N*70+N*N*3 -vsync passthrough -enc_time_base 1/1000"
HDR = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc -pix_fmt yuv420p10le"
LIGHT = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
KEPT = ("codec_name", "pix_fmt", "width", "height", "sample_aspect_ratio", "field_order")
KEPT += ("color_primaries", "color_transfer", "color_space", "color_range")


def painted(source, target, **options):
    video = open_video(source)

    def frames():
        for frame in video.frames():
            image = np.full((BOX.height, BOX.width, 3), COLOUR, np.float32)
            frame.put(BOX, image, np.full(image.shape[:2], 255 * (frame.number > 1), np.uint8))
            yield frame

    into = named_container(target) if target.suffix != source.suffix else None
    with target.open("wb") as file:
        assert video.write(frames(), file, into=into, **options)
    return target


def sound_of(path):
    return ffmpeg("-i", path, *["-map", "0:a", "-c", "copy", "-f", "hash", "-"])


def light_of(found):
    sides = found["frames"][0].get("side_data_list", [])
    return [side for side in sides if "light" in str(side) or "Mastering" in str(side)]


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".mp4", f"-pix_fmt yuv420p {UNEVEN}"),
        (".mp4", f"-c:v libx265 -x265-params {LIGHT}:max-cll=1000,400 {HDR} -tag:v hvc1"),
        (".mkv", f"-c:v libx264 -x264-params {LIGHT.replace('master', 'mastering')} {HDR}"),
        (".mkv", "-c:v ffv1 -pix_fmt bgr0"),
        (".mkv", "-c:v libsvtav1 -pix_fmt yuv420p"),
        (".mov", "-c:v prores_ks -profile:v 3 -c:a pcm_s16le -timecode 01:00:00:00"),
        (".mov", "-pix_fmt yuv422p -vf setsar=4/3,setfield=tff -flags +ildct+ilme"),
        (".webm", f"-c:v libvpx-vp9 -cpu-used 8 {UNEVEN} -pix_fmt yuv420p"),
        (".avi", "-c:v mpeg4 -q:v 2 -c:a mp3"),
        (".avi", "-c:v mjpeg -q:v 2 -c:a pcm_s16le"),
        (".avi", "-c:v rawvideo -pix_fmt bgr24 -c:a pcm_s16le"),
    ],
)
def test_codec_tags_times_and_sound_are_kept(tmp_path, suffix, options):
    source = write_clip(tmp_path / f"in{suffix}", FRAMES, options, SOUND)
    target = painted(source, tmp_path / f"out{suffix}")
    before, after = probed(source), probed(target)
    assert len(after["streams"]) == len(before["streams"])
    old, new = ({"sample_aspect_ratio": "1:1"} | found["streams"][0] for found in (before, after))
    assert {name: new.get(name) for name in KEPT} == {name: old.get(name) for name in KEPT}
    times = [[f["best_effort_timestamp_time"] for f in v["frames"]] for v in (before, after)]
    assert times[0] == times[1]
    assert after["streams"][1].get("start_time") == before["streams"][1].get("start_time")
    assert light_of(after) == light_of(before)
    assert sound_of(target) == sound_of(source)
    old, new = (np.int16(read_clip(path, (160, 96))) for path in (source, target))
    assert np.abs(new - old)[:, 50:].mean() < 2.5
    assert np.abs(new[2:, *BOX.grown(-4).slices] - COLOUR).mean() < 14
    assert np.abs(new - old)[:2].mean() < 2.5


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p10le", "gbrp12le", "gray"])
def test_samples_that_are_not_erased_stay_exact(tmp_path, layout):
    odd = [frame[:95, :159] for frame in FRAMES]
    source = write_clip(tmp_path / "in.mkv", odd, f"-c:v ffv1 -pix_fmt {layout}")
    target = painted(source, tmp_path / "out.mkv")
    for old, new in zip(open_video(source).frames(), open_video(target).frames(), strict=True):
        changed = (old.view(whole := Box.of(old.grey)) != new.view(whole)).any(2)
        changed[BOX.grown(1).slices] = False
        assert not changed.any()


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_video_is_seen_upright_and_stays_turned(tmp_path, degrees):
    flat, source = write_clip(tmp_path / "flat.mp4", FRAMES), tmp_path / "in.mp4"
    ffmpeg("-i", flat, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", source)
    size = (160, 96) if degrees == 180 else (96, 160)
    first = next(open_video(source).frames())
    assert np.abs(first.view(Box(0, 0, *size)) - read_clip(source, size)[0]).mean() < 5
    target = painted(source, tmp_path / "out.mp4")
    assert probed(target)["streams"][0]["width"] == 160
    assert np.abs(np.int16(read_clip(target, size))[-1, *BOX.grown(-4).slices] - COLOUR).mean() < 14


@pytest.mark.parametrize(("suffix", "words"), [(".mp4", "mov_text"), (".mkv", "srt")])
def test_chapters_and_subtitles_stay_and_the_cover_goes(tmp_path, suffix, words):
    tags, lines, cover = (tmp_path / name for name in ("tags.txt", "s.srt", "cover.png"))
    chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=500\ntitle=One\n"
    tags.write_text(f";FFMETADATA1\ntitle=Holiday\n{chapter}")
    lines.write_text("1\n00:00:00,100 --> 00:00:00,400\nHello\n")
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16", "-frames:v", 1, cover)
    picture = f"-attach {cover} -metadata:s:t mimetype=image/png"
    if suffix == ".mp4":
        picture = "-map 3 -c:v:1 copy -disposition:v:1 attached_pic"
    source = write_clip(
        tmp_path / f"in{suffix}",
        FRAMES,
        f"-map 0 -map 2 -map_metadata 1 -c:s {words} -metadata:s:s language=fra {picture}",
        f"-i {tags} -i {lines} -i {cover}",
    )
    assert any(stream["codec_name"] == "png" for stream in probed(source)["streams"])
    after = probed(painted(source, tmp_path / f"out{suffix}"))
    shown = [stream for stream in after["streams"] if stream["codec_type"] != "data"]
    assert [stream["codec_type"] for stream in shown] == ["video", "subtitle"]
    assert shown[1]["tags"]["language"] == "fra"
    assert [chapter["tags"]["title"] for chapter in after["chapters"]] == ["One"]
    assert after["format"]["tags"]["title"] == "Holiday"
    bare = painted(source, tmp_path / f"bare{suffix}", strip_metadata=True, drop_subtitles=True)
    assert not any(word in bare.read_bytes() for word in (b"Holiday", b"Hello"))


def test_another_container_gets_a_codec_that_it_takes(tmp_path):
    source = write_clip(tmp_path / "in.mp4", FRAMES)
    for suffix, codec in ((".mkv", "h264"), (".webm", "vp9"), (".avi", "h264")):
        after = probed(painted(source, tmp_path / f"out{suffix}"))
        assert (after["streams"][0]["codec_name"], len(after["frames"])) == (codec, len(FRAMES))
    with pytest.raises(ImageError, match="cannot be written as WebM"):
        sounding = open_video(write_clip(tmp_path / "aac.mp4", FRAMES, inputs=SOUND))
        sounding.check_writable(named_container(tmp_path / "out.webm"), None)
    with pytest.raises(ImageError, match="--crf goes up to 51"):
        sounding.check_writable(None, 60)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    options = "-pix_fmt yuv420p -g 1" + " -movflags faststart" * (suffix == ".mp4")
    source = write_clip(tmp_path / f"in{suffix}", FRAMES * 6, options)
    open_video(source).check_whole()
    content = source.read_bytes()
    for share in (0.001, 0.3, 0.6):
        source.write_bytes(content[: round(share * len(content))])
        with pytest.raises(ImageError, match=r"cut short|damaged|not a video"):
            open_video(source).check_whole()


def test_what_is_past_a_limit_is_refused_from_the_header(tmp_path):
    huge = tmp_path / "huge.mkv"
    ffmpeg("-f", "lavfi", "-i", "color=s=5000x2000", "-frames:v", 1, "-c:v", "mjpeg", huge)
    for path, reason in (
        (huge, "limit"),
        (write_clip(tmp_path / "two.mkv", FRAMES, "-map 0 -map 0"), "2 video tracks"),
        (write_clip(tmp_path / "a.webm", FRAMES, "-pix_fmt yuva420p -cpu-used 8"), "transparency"),
    ):
        with pytest.raises(ImageError, match=reason):
            open_video(path)


def test_a_full_disk_is_the_systems_error(tmp_path):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(28, "No space left on device")

    video = open_video(write_clip(tmp_path / "in.mp4", panned(scenery(0), 2)))
    frames = list(video.frames())
    frames[0].put(Box(0, 0, *SIZE), frames[1].view(Box(0, 0, *SIZE)), frames[1].grey)
    with pytest.raises(OSError, match="No space left"):
        video.write(frames, Full())


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root may be real-time")
def test_coding_av1_makes_no_thread_real_time(tmp_path):
    source = write_clip(tmp_path / "a.mkv", FRAMES, "-c:v libsvtav1 -pix_fmt yuv420p")
    video, policies = open_video(source), set()

    def frames():
        for frame in video.frames():
            frame.put(BOX, *(np.full((31, 40, 3), 9, np.float32), np.full((31, 40), 255, np.uint8)))
            yield frame
            policies.update(os.sched_getscheduler(t.id) for t in psutil.Process().threads())

    assert video.write(frames(), io.BytesIO())
    assert policies == {os.SCHED_OTHER}
