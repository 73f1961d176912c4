"""Headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import missing


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        missing("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched(browser, url, **options):
    """A page that must raise no error, open no dialog and load nothing from elsewhere."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: is_fault(message) and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def is_fault(message):
    """The live page keeps asking after its server has gone, and the browser logs each refusal."""
    return message.type == "error" and "net::ERR_CONNECTION" not in message.text


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
