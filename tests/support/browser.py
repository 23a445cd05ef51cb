"""Debian's Chromium, headless, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from .needs import program


@contextmanager
def chromium():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        try:
            yield browser
        finally:
            browser.close()
