"""What an operator changes in Chromium arrives in the sink."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from dashboard.staging import TAG, report, send

TAG_PATH = f"/nodes/{quote(TAG, safe='')}"
READ_TOKEN, WRITE_TOKEN = "only-for-looking-at-it", "also-for-changing-it"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_acknowledge_comment_dismiss_and_accept_a_level(page, network, api):
    path = f"/incidents/{api('/incidents', node=TAG)['items'][0]['id']}"
    page.goto(f"/#{path}")
    press(page, "Acknowledge")
    expect(page.locator(".heading .tag")).to_have_text("Acknowledged")
    assert api(path)["status"] == "acknowledged"

    page.get_by_label("Comment").fill("<script>moved</script> to the window")
    page.get_by_label("Your name").fill("night shift")
    press(page, "Dismiss")
    expect(page.locator(".heading .tag")).to_have_text("Dismissed")
    press(page, "Comment")
    expect(page.locator(".comment")).to_contain_text("<script>moved</script> to the window")
    assert (api(path)["status"], api(path)["comments"][0]["author"]) == ("dismissed", "night shift")

    press(page, "Accept new level")
    with page.expect_response(f"**{path}/accept") as accepted:
        press(page, "Accept")
    assert accepted.value.ok
    expect(page.locator("#notice")).to_have_text("New level accepted")


@pytest.mark.parametrize(("kind", "words"), [("local", "could be real"), ("drift", "parted from its neighbours")])
def test_a_suspect_is_found_by_its_kind_and_its_level_can_be_accepted(page, network, kind, words):
    send(network, reports=[report("n05", 55, "suspect", kind)])
    page.goto("/#/incidents")
    page.get_by_label("Kind").select_option(kind)
    expect(page.locator("a.incident")).to_have_count(1)
    page.locator("a.incident").click()
    expect(page.locator(".headline")).to_contain_text(words)
    press(page, "Accept new level")
    press(page, "Accept")
    expect(page.locator("#notice")).to_have_text("New level accepted")
    assert [entry.node for entry in network.service.directory().nodes] == ["n05"]


def test_name_place_group_mute_and_retire_a_node(page, network, api):
    page.goto(f"/#{TAG_PATH}")
    press(page, "Edit")
    for label, text in {"Name": "<b>Cold store</b>", "Group": "cellar", "x (m)": "-2.5", "Latitude": "95"}.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Save")
    expect(page.locator("dialog .failure")).to_contain_text("lat")
    page.get_by_label("Latitude").clear()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("<b>Cold store</b>")
    assert {"group": "cellar", "x": -2.5, "y": 0, "lat": None}.items() <= api(TAG_PATH).items()

    press(page, "Accept new level")
    press(page, "Cancel")
    press(page, "Retire")
    press(page, "Retire")
    expect(page.locator(".heading .tag")).to_have_text("Retired")
    assert api(TAG_PATH)["retired"]
    press(page, "Bring back")
    expect(page.locator(".heading .tag")).to_have_count(0)


def test_the_maintenance_list_is_ranked_and_muting_shortens_it(page, network, api):
    ranked = [node["node"] for node in api("/maintenance")["items"]]
    assert sorted(ranked) == [TAG, "n15"]
    page.goto("/#/maintenance")
    expect(page.locator("tbody .strong")).to_have_text(ranked)
    page.get_by_role("row").filter(has_text=TAG).get_by_role("button", name="Mute").click()
    expect(page.locator("tbody .strong")).to_have_text(["n15"])
    assert api(TAG_PATH)["muted"]


def test_upload_the_table_of_the_manual_after_a_bad_one(page, sink):
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text()
    page.goto("/#/nodes")
    press(page, "Upload a table")

    def upload(text):
        page.get_by_label("File").set_input_files({"name": "n.csv", "mimeType": "text/csv", "buffer": text.encode()})
        press(page, "Upload")

    upload("node,x,y\nn17,far,4\n")
    expect(page.locator("dialog .failure")).to_contain_text("far")
    upload(re.search(r"```csv\n(.*?)```", manual, re.DOTALL)[1])
    expect(page.locator("#notice")).to_have_text("2 nodes changed")
    expect(page.locator("tbody .strong")).to_have_text(["Cold store", "Loading bay"])


def test_an_open_page_follows_its_incident_into_a_merge(page, network, api):
    send(network, reports=[report("n10", 51, "event")])
    later = api("/incidents", node="n10")["items"][0]["id"]
    assert later != api("/incidents", node="n19")["items"][0]["id"]
    page.goto(f"/#/incidents/{later}")
    expect(page.locator("h1")).to_contain_text("n10")
    bridge = (("n10", 26.0), ("n13", 26.0))
    send(network, reports=[report(node, 51, "event", witnesses=bridge) for node in ("n11", "n12")])
    assert [incident["node_count"] for incident in api("/incidents", label="event")["items"]] == [7]
    expect(page.locator("h1")).to_contain_text("7 nodes")
    assert page.url.endswith(api("/incidents", node="n19")["items"][0]["id"])


@pytest.mark.parametrize("sink_settings", [{"read_token": READ_TOKEN, "write_token": WRITE_TOKEN}])
def test_signing_in_gives_what_the_token_allows(page, network):
    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    page.goto("/#/maintenance")
    sign_in("a wrong token")
    expect(page.locator("form .failure")).to_contain_text("token")
    sign_in(READ_TOKEN)
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("button", name="Mute")).to_have_count(0)
    assert READ_TOKEN not in page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")

    press(page, "Sign out")
    sign_in(WRITE_TOKEN)
    press(page, "Mute")
    expect(page.locator("tbody tr")).to_have_count(1)

    page.context.clear_cookies()
    send(network, reports=[report("n02", 55, "error", "stuck")])
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
