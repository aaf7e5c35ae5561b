"""One real Chromium for each test process, and tabs that record page errors."""

import asyncio
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.tools import NODE_MODULES, require_program

# Chromium builds its address bar's popups for every profile, which costs more than loading our
# page. This list replaces Playwright's own, so it repeats the entries that matter here.
_DISABLED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,HttpsUpgrades,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PreconnectToSearch"
)
_CSP_REPORT_SCRIPT = """
addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP ${event.violatedDirective} refused ${event.blockedURI}`));
"""


def load_axe(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate((NODE_MODULES / "axe-core" / "axe.min.js").read_text("utf-8"))


class Browser:
    """Playwright's sync API marks its event loop as the thread's running one, which would stop
    any async test from starting another. So the running loop is set only inside `in_use`.
    """

    def __init__(self):
        chromium = require_program("chromium")
        self._playwright = sync_playwright().start()
        self._loop = asyncio.get_running_loop()
        with self.in_use():
            self.chromium = self._playwright.chromium.launch(
                executable_path=chromium, args=[f"--disable-features={_DISABLED_FEATURES}"]
            )

    @contextmanager
    def in_use(self):
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    def close(self):
        with self.in_use():
            self.chromium.close()
            self._playwright.stop()

    @contextmanager
    def profile(self, **options):
        """Yield the tabs of a new profile. `options` go to Playwright's `new_context`."""
        with self.in_use():
            options = {"viewport": {"width": 1440, "height": 900}, **options}
            with self.chromium.new_context(**options) as context:
                yield Tabs(context)


class Tabs:
    """Tabs that share storage, as those of one window do."""

    def __init__(self, context):
        self.context = context
        self._errors, self._allowed_errors = [], []
        context.set_default_timeout(20_000)
        context.add_init_script(_CSP_REPORT_SCRIPT)
        context.on("weberror", lambda web_error: self._errors.append(str(web_error.error.stack)))
        context.on("console", self._record_console_error)

    def open(self, url):
        page = self.context.new_page()
        page.goto(url)
        return page

    def allow_errors(self, *substrings):
        """Ignore errors that contain a substring. Failed requests log "409" or "net::ERR"."""
        self._allowed_errors.extend(substrings)

    @property
    def errors(self):
        """Console errors, uncaught exceptions and CSP violations that no test allowed."""
        return [
            text
            for text in self._errors
            if not any(substring in text for substring in self._allowed_errors)
        ]

    def _record_console_error(self, message):
        if message.type == "error":
            self._errors.append(f"{message.text} ({message.location['url']})")
