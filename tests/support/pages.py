"""Opens the HTML reports in a browser."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.servers import require

MARKUP = '</script><b id="bold">x</b>'


@contextmanager
def showing():
    """Opens a report with no network, far from UTC, and fails if the page complains or asks for anything."""
    problems = []

    def open_report(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert not problems
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        page = browser.new_context(offline=True, timezone_id="Asia/Tokyo").new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        yield open_report
        browser.close()


def traces(page, title):
    return page.evaluate("title => document.querySelector(`.chart[aria-label^='${title}']`).data", title)
