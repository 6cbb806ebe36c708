"""The page, in Chromium."""

import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageSequence
from playwright.sync_api import expect, sync_playwright

from pictures import lettered, loaded, psnr, saved
from serving import served

PICTURE = lettered(
    lines=[("Summer Sale Today", 36, (24, 30)), ("<b>Call</b> 555 0142", 30, (24, 110))]
)
OTHER = lettered(seed=3, lines=[("Winter Prices Drop", 36, (24, 30))])
BLOTTED = PICTURE.image.copy()
BLOTTED[185:195, 320:360] = 0
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield (
            launched := playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        )
        launched.close()


class Page:
    def __init__(self, browser, address, **options):
        self.tab, self.requests, self.errors = browser.new_page(**options), [], []
        self.tab.on("request", lambda request: self.requests.append(request.url))
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.tab.goto(address)

    def __getattr__(self, name):
        return getattr(self.tab, name)

    def open(self, *images, name="a.png", wait=True):
        files = [image if isinstance(image, bytes) else saved(image, "PNG") for image in images]
        given = [{"name": name, "mimeType": "image/png", "buffer": file} for file in files]
        self.set_input_files("#file", given)
        if wait:
            self.settle()

    def settle(self):
        expect(self.locator("body")).to_have_attribute("data-busy", "false")

    def says(self, text):
        expect(self.get_by_role("status")).to_contain_text(text)

    def at(self, x, y):
        """The screen's place of one of the picture's pixels."""
        expect(self.locator("#picture")).to_be_visible()
        box, width = (
            self.locator("#before").bounding_box(),
            self.locator("#before").get_attribute("width"),
        )
        return box["x"] + x * box["width"] / int(width), box["y"] + y * box["width"] / int(width)

    def brush(self, tool, start, end):
        self.get_by_role("button", name=tool, exact=True).click()
        self.mouse.move(*self.at(*start))
        self.mouse.down()
        self.mouse.move(*self.at(*end), steps=4)
        self.mouse.up()
        self.settle()

    def erase(self):
        self.click("#erase")
        self.settle()

    def download(self, button="#download"):
        with self.expect_download() as download:
            self.click(button)
        return download.value.suggested_filename, download.value.path().read_bytes()

    def shown(self):
        script = (
            "() => [...after.getContext('2d').getImageData(0, 0, after.width, after.height).data]"
        )
        return np.uint8(self.evaluate(script)).reshape(220, 400, 4)[..., :3]


@pytest.fixture
def page(browser, address):
    yield (opened := Page(browser, address))
    opened.close()
    assert [
        url for url in opened.requests if not url.removeprefix("blob:").startswith(address)
    ] == []
    assert opened.errors == []


def pixels(content):
    return np.array(loaded(content).convert("RGB"))


def is_blotted(image):
    return image[190, 340].max() < 30


def test_choose_erase_mend_restore_undo_and_download(page):
    page.open(BLOTTED, name="<img src=x>.png")
    page.says("<img src=x>.png: 2 lines")
    assert page.locator("#status img, #lines b").count() == 0
    page.mouse.click(*page.at(100, 52))
    page.erase()
    page.brush("Mend", (318, 190), (362, 190))
    page.brush("Restore", (30, 128), (110, 128))
    name, content = page.download()
    result = pixels(content)
    assert name == "<img src=x>-clean.png".replace("<", "_").replace(">", "_")
    assert np.array_equal(result[:90], BLOTTED[:90])
    assert np.array_equal(result[118:138, 30:110], BLOTTED[118:138, 30:110])
    assert np.abs(np.int16(result) - PICTURE.ground)[90:, 130:].max() < 12
    assert np.array_equal(page.shown()[150:], result[150:])
    for keys, blotted in (("Control+z", False), ("Control+z", True), ("Control+Shift+z", False)):
        page.keyboard.press(keys)
        page.wait_for_timeout(200)
        assert is_blotted(page.shown()) == blotted
    page.click("#all")
    assert not is_blotted(result := pixels(page.download()[1])), "mends outlive another erasing"
    assert psnr(result, PICTURE.ground) > 38


def test_comparing_and_zooming(page):
    page.open(PICTURE.image)
    page.erase()

    def letters():
        return (
            np.array(loaded(page.locator("#picture").screenshot()).convert("L"))[35:70] < 60
        ).any(0)

    assert not letters()[90:].any()
    page.keyboard.down("o")
    assert letters()[250:].any()
    page.keyboard.up("o")
    page.mouse.move(*page.at(0, 100))
    page.mouse.down()
    page.mouse.move(*page.at(200, 100))
    page.mouse.up()
    assert (letters()[:150].any(), letters()[205:].any()) == (True, False)
    page.mouse.move(*(before := page.at(300, 50)))
    page.mouse.wheel(0, -200)
    expect(page.locator("#zoom")).to_have_text("159%")
    assert page.at(300, 50) == pytest.approx(before, abs=1.5)
    page.keyboard.press("0")
    expect(page.locator("#zoom")).to_have_text("100%")


def test_all_of_it_by_keyboard(page):
    image = PICTURE.ground.copy()
    image[105:115, 195:230] = 0
    page.open(image)
    page.locator("#stage").focus()
    page.keyboard.press("b")
    page.keyboard.down(" ")
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    page.keyboard.up(" ")
    page.says("mended")
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    assert psnr(pixels(download.value.path().read_bytes()), PICTURE.ground) > 45
    expect(page.locator("#stage")).to_be_focused()


def test_pictures_never_share_a_request_or_a_tool(page):
    page.open(BLOTTED)
    page.brush("Mend", (318, 190), (362, 190))
    page.open(OTHER.image, name="b.png", wait=False)
    page.click("#erase")
    page.says("b.png: 1 line erased")
    name, content = page.download()
    assert name == "b-clean.png"
    assert psnr(pixels(content), OTHER.ground) > 38
    page.get_by_role("button", name="Choice").click()
    page.mouse.click(*page.at(100, 52))
    expect(page.locator("#lines input")).not_to_be_checked()
    page.erase()
    page.says("nothing was erased: no line is ticked")
    expect(page.locator("#download")).to_be_disabled()


def test_pages_have_their_own_choices(page):
    pages = [Image.fromarray(picture.image) for picture in (PICTURE, OTHER)]
    page.open(saved(pages[0], "TIFF", save_all=True, append_images=pages[1:]), name="a.tif")
    page.says("page 1 of 2")
    page.click("#none")
    page.click("#next")
    page.says("1 line of text found on page 2")
    page.erase()
    first, second = map(np.array, ImageSequence.Iterator(loaded(page.download()[1])))
    assert np.array_equal(first, PICTURE.image)
    assert psnr(second, OTHER.ground) > 38


def test_several_files_come_back_in_one_download(page, tmp_path):
    page.open(PICTURE.image, OTHER.image, b"no image", OTHER.ground, name="Straße.png")
    (archive := tmp_path / "all.zip").write_bytes(page.download("#download-all")[1])
    page.says("2 of 4 files downloaded. Unchanged or failed: Straße.png, Straße.png")
    with zipfile.ZipFile(archive) as files:
        assert files.namelist() == ["Straße-clean.png", "Straße-clean-2.png"]
        for name, picture in zip(files.namelist(), (PICTURE, OTHER), strict=True):
            assert psnr(pixels(files.read(name)), picture.ground) > 38
    page.locator("#strip button").nth(2).click()
    page.says("Straße.png: not an image")
    expect(page.locator("#picture")).to_be_hidden()


def test_leaving_asks_only_while_work_is_unsaved(page):
    asks = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page.open(PICTURE.image)
    answers = [page.evaluate(asks)]
    for step in (page.erase, page.download):
        step()
        answers.append(page.evaluate(asks))
    assert answers == [False, True, False]


def test_personal_details_are_listed_and_redacted(page, ocr_models):
    page.open(PICTURE.image)
    expect(page.locator("#lines")).to_contain_text("<b>Call</b>")
    page.click("#personal")
    page.says("1 secret found")
    page.get_by_label("Pattern to redact").fill("Sale")
    page.erase()
    page.says("redacted pattern=1, phone=1")


def test_on_a_phone_a_pinch_zooms_and_a_stopped_server_is_named(browser):
    with served("--detector", "builtin") as (server, address):
        page = Page(browser, address, viewport={"width": 375, "height": 553}, has_touch=True)
        page.open(PICTURE.image)
        (x, y), touches = page.at(200, 110), page.context.new_cdp_session(page.tab)
        width = page.at(400, 0)[0] - page.at(0, 0)[0]
        for kind, apart in (
            ("touchStart", 30),
            ("touchMove", 45),
            ("touchMove", 60),
            ("touchEnd", 0),
        ):
            points = [{"x": x + side * apart, "y": y} for side in (-1, 1)] * bool(apart)
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        assert page.at(400, 0)[0] - page.at(0, 0)[0] == pytest.approx(2 * width, rel=0.02)
        server.terminate()
        server.wait()
        page.erase()
        page.says("a.png: the server does not answer")
        expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)
        page.close()


def test_a_real_drop_and_a_real_paste(page, tmp_path):
    Image.fromarray(OTHER.image).save(path := tmp_path / "dropped.png")
    data, browser = {"items": [], "files": [str(path)], "dragOperationsMask": 1}, page.context
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 300, "y": 300, "data": data}
        browser.new_cdp_session(page.tab).send("Input.dispatchDragEvent", event)
    page.says("dropped.png: 1 line")
    browser.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(
        "bytes => navigator.clipboard.write([new ClipboardItem("
        "{'image/png': new Blob([new Uint8Array(bytes)], {type: 'image/png'})})])",
        list(saved(PICTURE.image, "PNG")),
    )
    page.keyboard.press("Control+v")
    page.says("image.png: 2 lines")
