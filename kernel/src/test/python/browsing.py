"""Headless Chromium that reaches nothing but the addresses that a test allows."""

import contextlib
import os
import sys

sys.path.insert(0, os.environ["LAYERSCOPE_TEST_PLAYWRIGHT"])
from playwright.sync_api import expect, sync_playwright

__all__ = ["browser", "expect"]
expect.set_options(timeout=300_000)


@contextlib.contextmanager
def browser(allowed, theme="light"):
    """Yields a page, and a list that fills with its errors and its attempts to go elsewhere."""
    problems = []

    def guard(route):
        if route.request.url.startswith(allowed):
            route.continue_()
        else:
            problems.append(f"request: {route.request.url}")
            route.abort()

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=os.environ["LAYERSCOPE_TEST_BROWSER"],
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = chromium.new_page(viewport={"width": 1280, "height": 1000}, color_scheme=theme)
        page.set_default_timeout(300_000)
        page.route("**/*", guard)
        page.on("pageerror", lambda error: problems.append(f"error: {error}"))
        page.on("console", lambda m: m.type == "error" and problems.append(f"console: {m.text}"))
        page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
        yield page, problems
        chromium.close()
