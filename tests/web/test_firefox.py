"""The page in Debian's Firefox, which Playwright cannot drive."""

import shutil
import socket

import numpy as np
import pytest
from PIL import Image

from pictures import lettered, psnr
from waiting import wait_for


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or pytest.skip("Firefox is not installed")
    marionette = pytest.importorskip("marionette_driver.marionette")  # it lags behind Python
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    options = {"gecko_log": str(tmp_path / "log"), "workspace": str(tmp_path), "headless": True}
    driver = marionette.Marionette(bin=program, port=port, prefs=preferences, **options)
    driver.start_session()
    yield driver
    driver.cleanup()


def test_erase_mend_and_download(firefox, address, tmp_path):
    picture = lettered()
    picture.image[185:195, 320:360] = 0
    Image.fromarray(picture.image).save(tmp_path / "a.png")

    def done(said):
        status = firefox.find_element("id", "status")
        wait_for(lambda: said in status.text, explain=lambda: status.text)

    firefox.navigate(address)
    firefox.find_element("id", "file").send_keys(str(tmp_path / "a.png"))
    done("2 lines of text found")
    firefox.find_element("id", "erase").click()
    done("2 lines erased")
    firefox.find_element("css selector", "[data-tool=mend]").click()
    canvas, mouse = firefox.find_element("id", "before"), firefox.actions.sequence("pointer", "m")
    mouse.pointer_move(118, 80, origin=canvas).pointer_down()
    mouse.pointer_move(162, 80, origin=canvas).pointer_up().perform()
    done("mended")
    firefox.find_element("id", "download").click()
    wait_for(lambda: (saved := tmp_path / "a-clean.png").exists() and saved.stat().st_size)
    assert psnr(np.array(Image.open(tmp_path / "a-clean.png")), picture.ground) > 38
