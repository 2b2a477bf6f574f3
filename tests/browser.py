"""A page in a real browser. A test module imports the fixture: `from tests.browser import page`."""

import shutil

import pytest

OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def page():
    """Playwright's page, 1,280 pixels wide, which reaches only files and the loopback address."""
    api = pytest.importorskip("playwright.sync_api", reason="needs the extra [test]")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    with (
        api.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=OFF_THE_NETWORK) as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(90_000)
        yield page
