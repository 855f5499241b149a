"""The one way in which tests and screenshots start Chromium and Firefox."""

import json
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import need, until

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


class Tab:
    """What a test does to a page, the same in both browsers."""

    def text(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).innerText")

    def count(self, selector):
        return self.run(f"document.querySelectorAll({json.dumps(selector)}).length")

    def shows(self, selector, words):
        until(lambda: words in self.text(selector))

    def downloaded(self):
        """What Ctrl S offers. It is caught before the browser would store it."""
        self.run("""void (
            URL.createObjectURL = (blob) => void blob.text().then((text) => (window.offered = text)),
            HTMLAnchorElement.prototype.click = () => {}, window.offered = null)""")
        self.press("Control+s")
        return until(lambda: self.run("window.offered"))


class ChromiumTab(Tab):
    def __init__(self, context, address):
        self.page = page = context.new_page()
        page.goto(address)
        self.run, self.click, self.type, self.upload = (
            page.evaluate,
            page.click,
            page.fill,
            page.set_input_files,
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, selector, value):
        self.page.select_option(selector, value)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


class FirefoxTab(Tab):
    def __init__(self, driver, address):
        driver.switch_to.new_window("tab")
        driver.get(address)
        self._driver, self._handle = driver, driver.current_window_handle

    @property
    def driver(self):
        if self._driver.current_window_handle != self._handle:
            self._driver.switch_to.window(self._handle)
        return self._driver

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        self.driver.find_element("css selector", selector).send_keys(str(text))

    upload = type

    def press(self, *keys):
        from selenium.webdriver import ActionChains, Keys

        named = {"Enter": Keys.ENTER, "ArrowUp": Keys.UP, "Home": Keys.HOME, "Control": Keys.CONTROL}
        for chord in ([named.get(part, part) for part in key.split("+")] for key in keys):
            actions = ActionChains(self.driver)
            for key in chord:
                actions.key_down(key)
            for key in reversed(chord):
                actions.key_up(key)
            actions.perform()

    def choose(self, selector, value):
        self.click(f"{selector} option[value='{value}']")

    def resize(self, width, height):
        self.driver.set_window_size(width, height)


@contextmanager
def tabs(name):
    """Gives a function that opens a file in a new tab of one profile."""
    if name == "chromium":
        with chromium() as browser:
            context = browser.new_context()
            yield lambda path: ChromiumTab(context, path.as_uri())
        return
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # It must not call home.
    with webdriver.Firefox(options, webdriver.FirefoxService(need("geckodriver"))) as driver:
        driver.set_window_size(1280, 800)
        yield lambda path: FirefoxTab(driver, path.as_uri())
