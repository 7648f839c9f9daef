"""The baseline of a cold start, as a script: Playwright, Chrome and one page. It prints once the composer is there."""

import json
import sys

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    options, url, wait, selector = json.load(sys.stdin)
    with sync_playwright() as playwright, playwright.chromium.launch_persistent_context(**options) as context:
        page = context.pages[0]
        page.goto(url, wait_until="domcontentloaded")
        page.evaluate(wait, selector)
        print("ready", flush=True)
