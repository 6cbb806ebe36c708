import http.client
import json

import httpx
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence

from pictures import lettered, loaded, psnr, saved
from unletter.web.app import MAX_AT_ONCE, MAX_UPLOAD_BYTES

PICTURE = lettered(
    lines=[("Summer Sale Today", 36, (24, 30)), ("<b>Call</b> 555 0142", 30, (24, 110))]
)
UPLOAD = {"image": saved(PICTURE.image, "PNG")}


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=60, trust_env=False) as opened:
        yield opened


def test_the_endpoint_erases_and_is_described(client):
    reply = client.post("/v1/erase", files={"image": saved(PICTURE.image, "TIFF")})
    assert (reply.headers["content-type"], reply.headers["unletter-remaining"]) == (
        "image/tiff",
        "0",
    )
    assert psnr(loaded(reply.content), PICTURE.ground) > 40
    partly = np.array(
        loaded(client.post("/v1/erase", files=UPLOAD, data={"region": "0,0,400,90"}).content)
    )
    assert np.array_equal(partly[90:], PICTURE.image[90:])
    assert psnr(partly[:90], PICTURE.ground[:90]) > 38
    assert "/v1/erase" in client.get("/openapi.json").json()["paths"]


def test_sparing_by_boxes_and_by_polygons_and_by_kind(client):
    def erased(**fields):
        return np.array(loaded(client.post("/v1/erase", files=UPLOAD, data=fields).content))

    first, second = client.post("/v1/find", files=UPLOAD).json()["regions"]
    for spare in ("0,0,400,90", json.dumps([first["polygon"]]), ["0,0,99,90", "99,0,400,90", "[]"]):
        result = erased(spare=spare)
        assert psnr(result[:90], PICTURE.image[:90]) > 50
        assert psnr(result[90:], PICTURE.ground[90:]) > 36
    result = erased(overlay=True)
    for line, rows in ((first, np.s_[:90]), (second, np.s_[90:])):
        assert (psnr(result[rows], PICTURE.ground[rows]) > 36) == (line["kind"] != "scene")


def test_a_mask_takes_a_logo_with_a_line(client):
    image, mask = PICTURE.image.copy(), np.zeros((220, 400), np.uint8)
    image[160:185, 270:300], mask[100:195, 15:345] = 0, 255
    reply = client.post(
        "/v1/erase", files={"image": saved(image, "PNG"), "mask": saved(mask, "PNG")}
    )
    assert psnr(np.array(loaded(reply.content))[90:], PICTURE.ground[90:]) > 36


def test_redacting_tells_what_went(client, ocr_models):
    upload = {"image": saved(PICTURE.image, "JPEG", quality=90, comment=b"555 0142")}
    fields = {"redact": "email,phone", "redact_pattern": ["Sale", "nothing"]}
    reply = client.post("/v1/erase", files=upload, data=fields)
    told = [reply.headers[f"unletter-{name}"] for name in ("redacted", "remaining", "places")]
    assert told == ["pattern=1, phone=1", "0", ""]
    assert b"555 0142" not in reply.content
    left = client.post("/v1/find", files={"image": reply.content}).json()["regions"]
    assert sorted(line["text"] for line in left) == ["<b>Call</b>", "Summer", "Today"]


@pytest.mark.parametrize(
    "fields",
    [
        *({"region": "1,2"}, {"spare": "[[1]]"}, {"spare": "{"}, {"spare": "9,9,1,1"}),
        *({"only": "("}, {"only": "a{99999999999}"}, {"keep": "Скидка"}),
        *({"redact": "names"}, {"redact_pattern": "("}),
        *({"strokes": "[1]"}, {"strokes": '[{"points": [[1, 1]], "radius": 3}]'}),
    ],
)
def test_wrong_fields_are_explained(fields, client):
    reply = client.post("/v1/erase", files=UPLOAD, data=fields)
    assert (reply.status_code, type(reply.json()["detail"])) == (400, str)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "other.example"},
    ],
)
def test_other_sites_are_refused(headers, client):
    assert client.post("/v1/erase", files=UPLOAD, headers=headers).status_code == 403


def test_uploads_are_limited_in_size_and_stalled_ones_block_nobody(client):
    def begun(length):
        connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=20)
        connection.request(
            "POST",
            "/v1/erase",
            b"--x",
            headers={"content-length": length, "content-type": "multipart/form-data; boundary=x"},
        )
        return connection

    assert begun(2**30).getresponse().status == 413
    assert client.post("/v1/erase", content=iter([b"no length"])).status_code == 411
    slow = [begun(MAX_UPLOAD_BYTES) for _ in range(2 * MAX_AT_ONCE)]
    assert client.post("/v1/find", files=UPLOAD).status_code == 200
    for connection in slow:
        connection.close()


def test_a_spared_line_is_spared_in_its_own_frame_only(client):
    other = lettered(lines=[("Winter Prices Drop", 36, (24, 30))]).image
    for file_format in ("TIFF", "PNG"):
        pages = [Image.fromarray(image) for image in (PICTURE.image, other)]
        upload = {"image": saved(pages[0], file_format, save_all=True, append_images=pages[1:])}
        found = [client.post("/v1/find", files=upload, data={"frame": n}).json() for n in (0, 1)]
        assert [page["frames"] for page in found] == [2, 2]
        first, second = (page["regions"][0]["polygon"] for page in found)
        for number, spare in enumerate(([first], {1: [second]})):
            reply = client.post("/v1/erase", files=upload, data={"spare": json.dumps(spare)})
            tops = [np.array(page)[:90] for page in ImageSequence.Iterator(loaded(reply.content))]
            assert psnr(tops[number], np.array(pages[number])[:90]) > 50
            assert psnr(tops[1 - number], PICTURE.ground[:90]) > 36


def test_strokes_restore_all_sixteen_bits(client):
    deep = PICTURE.image.astype(np.uint16) * 256 + 77
    upload = {"image": bytes(imagecodecs.png_encode(deep))}
    strokes = json.dumps([{"points": [[20, 50], [380, 50]], "radius": 40, "restores": True}])
    reply = client.post("/v1/erase", files=upload, data={"strokes": strokes})
    result = imagecodecs.png_decode(reply.content)
    assert np.array_equal(result[:90], deep[:90])
    assert psnr(result[90:] / 257, PICTURE.ground[90:]) > 36
