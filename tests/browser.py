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
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_UNWANTED_FEATURES = (
    # Pages of Chromium's own, which cost a second in each new window.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    # Chromium takes only one such list, so this repeats Playwright's.
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)
_LEAN = ["--disable-gpu", f"--disable-features={_UNWANTED_FEATURES}"]


@contextmanager
def chromium():
    program = need("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=OFFLINE + _LEAN) as browser,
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

    def box(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def scroll_to(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'nearest'}})")

    def centre(self, selector):
        box = self.box(selector)
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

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
        self.back, self.reload = page.go_back, page.reload

    def point_and_click(self, selector, times=1):
        """The pointer stays where it is between the clicks, whatever moves under it."""
        self.page.mouse.click(*self.centre(selector), click_count=times)

    def visit(self, path):
        self.page.goto(path.as_uri())

    def reaches(self, name):
        self.page.wait_for_url(f"**/{name}")

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, selector, value):
        self.page.focus(selector)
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

    def point_and_click(self, selector, times=1):
        from selenium.webdriver import ActionChains

        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.centre(selector))
        for _ in range(times):
            actions.click()
        actions.perform()

    def type(self, selector, text):
        self.driver.find_element("css selector", selector).clear()
        self.upload(selector, text)

    def upload(self, selector, path):
        self.driver.find_element("css selector", selector).send_keys(str(path))

    def visit(self, path):
        self.driver.get(path.as_uri())

    def reaches(self, name):
        until(
            lambda: self.driver.current_url.endswith(name) and self.run("document.readyState") == "complete"
        )

    def back(self):
        self.driver.back()

    def reload(self):
        self.driver.refresh()

    def screenshot(self, path):
        self.driver.save_screenshot(str(path))

    def press(self, *keys):
        from selenium.webdriver import ActionChains, Keys

        named = {"Enter": Keys.ENTER, "ArrowUp": Keys.UP, "Home": Keys.HOME, "Control": Keys.CONTROL}
        named |= {"ArrowDown": Keys.DOWN, "Escape": Keys.ESCAPE, "Backspace": Keys.BACKSPACE}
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
        """The size is that of the page, without the window's own bars."""
        wider, higher = self.run("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_size(width + wider, height + higher)
        until(lambda: self.run("innerHeight") == height)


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
