"""Set QAM_SCREENSHOTS to a folder to keep the pictures."""

import os
from pathlib import Path


def window_on(browser, url):
    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    page.set_default_timeout(60_000)
    page.route(lambda address: not address.startswith(url), lambda route: route.abort())
    return page


def signed_in(browser, url, email, password):
    page = window_on(browser, url)
    page.goto(f"{url}/user/login/")
    page.fill("#email", email)
    page.fill("#password", password)
    page.click("button[type=submit]")
    page.wait_for_url(lambda address: "login" not in address)
    return page


def saving(page, what):
    return page.expect_response(lambda reply: reply.request.method in ("POST", "PATCH") and what in reply.url)


def picture(page, name):
    if folder := os.environ.get("QAM_SCREENSHOTS"):
        page.wait_for_timeout(700)
        page.screenshot(path=Path(folder) / f"{name}.png")
