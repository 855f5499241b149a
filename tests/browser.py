"""The one way in which tests and screenshots start Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import need

# Without these it calls home as it starts.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextmanager
def chromium():
    program = need("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=OFFLINE) as browser,
    ):
        yield browser
