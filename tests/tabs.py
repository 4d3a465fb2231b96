"""One way to use the explorer in two browsers: Chromium through Playwright, and a stock Firefox through Selenium.

Clicks, taps and keys are real input at real places, so a control that is covered or out of reach fails a test.
"""

import shutil
from contextlib import contextmanager

from browsing import chromium

LAPTOP, PHONE = (1280, 800), (390, 760)
_PATIENCE = 120
"""Seconds. Nothing is timed, so this only has to outlast a busy machine."""
_UNTIL = """async selector => {
    while (!document.querySelector(selector)) await new Promise(done => setTimeout(done, 10));
}"""


class Tab:
    """A subclass gives `go`, `back`, `refresh`, `js`, `resize`, `stroke`, `keys` and `choose_file`."""

    touch = False

    def until(self, selector):
        self.js(_UNTIL, selector)

    def settle(self):
        """Wait until the server has answered everything."""
        self.until('body[aria-busy="false"]:not(.posting)')

    def open(self, url, size=LAPTOP):
        """Arrive as a newcomer does, with a finger if on a phone."""
        self.touch = size == PHONE
        self.resize(*size)
        self.js("() => location.protocol === 'http:' && sessionStorage.clear()")
        self.go("about:blank")
        self.go(url)
        self.settle()
        return self

    def reload(self):
        self.refresh()
        self.settle()

    def each(self, selector, expression="e.textContent.trim()"):
        return self.js(f"s => [...document.querySelectorAll(s)].map(e => {expression})", selector)

    def text(self, slot):
        return " ".join(self.each(f'[data-slot="{slot}"]')[0].split())

    def verdict(self):
        """The words of the open pair's verdict."""
        return "".join(self.each(".pair-verdict .verdict", "e.checkVisibility() ? e.textContent : ''"))

    def value(self, name):
        return self.each(f"#{name}", "e.value")[0]

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def in_view(self, selector):
        """Whether the element's middle is on the screen, with nothing over it."""
        middle = "(b => document.elementFromPoint(b.x + b.width / 2, b.y + b.height / 2))(e.getBoundingClientRect())"
        return self.each(selector, f"e.contains({middle})")[0]

    def show(self, selector):
        self.js("s => document.querySelector(s).scrollIntoView({block: 'center'})", selector)

    def press(self, selector, *places, hold=0):
        """Press at the first place, move through the rest and let go. Places are shares from the top left."""
        if not self.in_view(selector) or places:
            self.show(selector)
        box = self.boxes(selector)[0]
        path = [(box["x"] + a * box["width"], box["y"] + b * box["height"]) for a, b in places or [(0.5, 0.5)]]
        self.js("() => void (window.clicked = new Promise(done => addEventListener('click', () => done())))")
        pixels = [(round(x), round(y)) for x, y in path]
        self.stroke(pixels, hold)
        # A tap becomes a click a moment after the finger has gone. A browser takes one that follows a swipe as the end
        # of its fling, and on a busy machine as a long press, so it is repeated as a person would repeat it.
        wait = "() => Promise.race([clicked.then(() => true), new Promise(done => setTimeout(done, 10_000, false))])"
        for tries in range(0 if places else 4):
            if self.js(wait):
                break
            assert tries < 3, "no click"
            self.stroke(pixels, hold)
        self.settle()

    def click(self, label, within="main:not([hidden])"):
        """Press the first button or link whose words begin with `label`."""
        self.js(
            """([label, within]) => {
                document.querySelector("[data-aim]")?.removeAttribute("data-aim");
                const words = e => (e.ariaLabel ?? e.textContent).trim();
                [...document.querySelectorAll(`${within} :is(button, a)`)]
                    .find(e => e.checkVisibility() && words(e).startsWith(label)).dataset.aim = "";
            }""",
            [label, within],
        )
        self.press("[data-aim]")

    def view(self, name):
        self.click(name.capitalize(), ".bar")
        self.until(f"#{name}-view:not([hidden])")
        self.settle()

    def set(self, name, value, wait=True):
        """Move a slider, pick from a list or type in a field."""
        self.js(
            """([id, value]) => {
                const control = document.getElementById(id);
                if (!control.checkVisibility()) throw new Error(`${id} is hidden`);
                control.value = value;
                if (control.value !== value) throw new Error(`${id} does not take ${value}`);
                for (const name of ["input", "change"]) control.dispatchEvent(new Event(name, {bubbles: true}));
            }""",
            [name, str(value)],
        )
        if wait:
            self.settle()

    def type(self, *keys):
        self.keys(keys)
        self.settle()

    def upload(self, path):
        self.choose_file(str(path))
        # The page empties the field once it has taken the file.
        self.js("async () => { while (upload.value) await new Promise(done => setTimeout(done, 10)); }")
        self.settle()


class ChromiumTab(Tab):
    """It also collects errors, and the addresses that the page asks for."""

    def __init__(self, context):
        self.page = page = context.new_page()
        page.set_default_timeout(1000 * _PATIENCE)
        self.fingers, self.errors, self.addresses = context.new_cdp_session(page), [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("request", lambda request: self.addresses.append(request.url))
        self.go, self.refresh = page.goto, page.reload

    def until(self, selector):
        self.page.wait_for_selector(selector, state="attached")

    def back(self):
        # A page from the browser's cache fires no load event to wait for.
        self.page.go_back(wait_until="commit")

    def js(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def stroke(self, path, hold):
        mouse = self.page.mouse
        for step, (x, y) in enumerate(path):
            if self.touch:
                self._finger("touchMove" if step else "touchStart", {"x": x, "y": y})
            else:
                mouse.move(x, y)
                step or mouse.down()
        # A finger that rests before it lifts starts no fling.
        self.page.wait_for_timeout(1000 * hold + 150 * (self.touch and len(path) > 1))
        self._finger("touchEnd") if self.touch else mouse.up()

    def _finger(self, kind, *points):
        self.fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def keys(self, keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose_file(self, path):
        self.page.set_input_files("#upload", path)


class FirefoxTab(Tab):
    def __init__(self, driver):
        self.driver, self.errors, self.addresses = driver, [], []
        driver.set_script_timeout(_PATIENCE)
        self.go, self.back, self.refresh = driver.get, driver.back, driver.refresh

    def js(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def stroke(self, path, hold):
        first, *rest = [{"type": "pointerMove", "x": x, "y": y, "duration": 0} for x, y in path]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [first, down, *rest, {"type": "pause", "duration": int(1000 * hold)}, up]
        kind = "touch" if self.touch else "mouse"
        pointer = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}, "actions": steps}
        self.driver.execute("actions", {"actions": [pointer]})

    def keys(self, keys):
        from selenium.webdriver import ActionChains, Keys

        codes = [getattr(Keys, key.upper().replace("ARROW", "ARROW_"), key) for key in keys]
        ActionChains(self.driver).send_keys(*codes).perform()

    def choose_file(self, path):
        self.driver.find_element("id", "upload").send_keys(path)


@contextmanager
def chromium_tab():
    # Playwright turns off the cache that the Back button uses, which users have on.
    with chromium(ignore_default_args=["--disable-back-forward-cache"]) as browser:
        yield ChromiumTab(browser.new_context(has_touch=True, permissions=["clipboard-read", "clipboard-write"]))


@contextmanager
def firefox_tab():
    from selenium import webdriver

    browser, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (browser and driver):
        raise FileNotFoundError("firefox and geckodriver are not both on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = browser, True
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as started:
        yield FirefoxTab(started)
