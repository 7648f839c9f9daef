"""The baseline of a cold start and of memory, as a script: Playwright, Chrome and a page for each site given.

It prints once their composers are there, and stays until its input ends.
"""

import json
import sys

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    options, wait, pages = json.loads(sys.stdin.readline())
    with sync_playwright() as playwright, playwright.chromium.launch_persistent_context(**options) as context:
        for position, (url, selector) in enumerate(pages):
            page = context.new_page() if position else context.pages[0]
            page.goto(url, wait_until="domcontentloaded")
            page.evaluate(wait, selector)
        print('"ready"', flush=True)
        sys.stdin.read()
