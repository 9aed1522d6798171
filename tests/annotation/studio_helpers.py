import json
import re

import httpx

import qam

PASSWORD = "correct-horse-battery-7"


def project_of(workspace, person):
    return qam.campaign_status(workspace)["people"][person]["project_id"]


def export(sdk, project):
    return json.loads(
        b"".join(sdk.projects.exports.download_sync(project, export_type="JSON", download_all_tasks=True))
    )


def tasks_of(sdk, workspace, person):
    return sorted(export(sdk, project_of(workspace, person)), key=lambda task: task["id"])


def submit_form(browser, url, **fields):
    """Post one of Label Studio's account forms, with the headers that a browser sends."""
    page = browser.get(url)
    csrf = re.search(r'name="csrfmiddlewaretoken" value="([^"]+)"', page.text)[1]
    origin = f"{page.url.scheme}://{page.url.netloc.decode()}"
    return browser.post(page.url, data={"csrfmiddlewaretoken": csrf, **fields}, headers={"Origin": origin})


def sign_up(url, email):
    """Make a real account, and return its personal access token."""
    with httpx.Client(follow_redirects=True, timeout=60) as browser:
        submit_form(browser, f"{url}/user/signup/", email=email, password=PASSWORD, how_find_us="Other")
        return browser.post(f"{url}/api/token/").raise_for_status().json()["token"]
