import http.client
import json
import shutil
import subprocess

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from pictures import command, lettered, loaded, psnr, saved
from unletter.web.app import MAX_AT_ONCE, MAX_UPLOAD_BYTES

PICTURE = lettered(
    lines=[("Summer Sale Today", 36, (24, 30)), ("<b>Call</b> 555 0142", 30, (24, 110))]
)
UPLOAD = {"image": saved(PICTURE.image, "PNG")}
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(
        command("serve", "--port", 0), stderr=subprocess.PIPE, text=True
    ) as server:
        yield next(line.split()[1] for line in server.stderr if line.startswith("open "))
        server.terminate()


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


@pytest.fixture
def page(address):
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        opened, requests, errors = browser.new_page(), [], []
        opened.on("request", lambda request: requests.append(request.url))
        opened.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=60_000)
        opened.goto(address)
        yield opened
        browser.close()
    assert [url for url in requests if not url.removeprefix("blob:").startswith(address)] == []
    assert errors == []


def test_choose_brush_compare_and_download(page):
    image = PICTURE.image.copy()
    image[185:195, 320:360] = 0
    page.set_input_files(
        "#file", {"name": "<img src=x>.png", "mimeType": "image/png", "buffer": saved(image, "PNG")}
    )
    expect(page.get_by_role("status")).to_contain_text("<img src=x>.png")
    assert page.locator("#status img, #lines b").count() == 0
    origin = page.locator("#before").bounding_box()
    for outline in page.locator("polygon").all():
        if outline.bounding_box()["y"] - origin["y"] < 90:
            outline.click()
    page.click("#brush")
    page.mouse.move(origin["x"] + 318, origin["y"] + 190)
    page.mouse.down()
    page.mouse.move(origin["x"] + 362, origin["y"] + 190, steps=4)
    page.mouse.up()
    page.click("#erase")
    with page.expect_download() as download:
        page.click("#download", timeout=60_000)
    result = np.array(Image.open(download.value.path()))
    assert np.array_equal(result[:90], image[:90])
    assert np.abs(result[90:].astype(int) - PICTURE.ground[90:]).max() < 30
    page.locator("#slider").fill("100")
    assert np.array(loaded(page.locator("#picture").screenshot()).convert("L"))[190, 340] < 30


def test_redacting_on_the_page(page, ocr_models):
    page.set_input_files(
        "#file", {"name": "a.png", "mimeType": "image/png", "buffer": UPLOAD["image"]}
    )
    page.get_by_label("Phone").check()
    page.get_by_label("Pattern to redact").fill("Sale")
    page.click("#erase")
    expect(page.get_by_role("status")).to_have_text("Redacted: pattern=1, phone=1.")


def test_recognised_markup_is_shown_as_text(page, ocr_models):
    page.set_input_files(
        "#file", {"name": "a.png", "mimeType": "image/png", "buffer": UPLOAD["image"]}
    )
    expect(page.locator("#lines")).to_contain_text("<b>Call</b>")
    assert page.locator("#lines b").count() == 0


@pytest.mark.parametrize(
    "event",
    [
        "new ClipboardEvent('paste', {clipboardData: data})",
        "new DragEvent('drop', {dataTransfer: data})",
    ],
)
def test_pasting_and_dropping(event, page):
    script = (
        "bytes => "
        "{ const data = new DataTransfer();"
        "data.items.add(new File([new Uint8Array(bytes)], 'a.png'));"
        f"document.dispatchEvent({event}) }}"
    )
    page.evaluate(script, [1, 2, 3])
    expect(page.get_by_role("status")).to_contain_text("not an image")
    page.evaluate(script, list(UPLOAD["image"]))
    expect(page.get_by_role("status")).to_contain_text("of text found")
