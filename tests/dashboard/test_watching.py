"""What an operator sees, in Chromium, on a real sink."""

import os
import re
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from dashboard.staging import FAULT_REASON, LINK, TAG, reading, report, send, sink_in_thread
from motejury_node.wire.messages import NodeEntry, Status


def marks(page, state):
    """The centres of the map's round marks, from their path."""
    path = page.locator(f".map-drawing .mark.{state}").get_attribute("d")
    return [(float(x) + float(radius), float(y)) for x, y, radius in re.findall(r"M(\S+) (\S+)a(\S+)", path)]


def test_an_empty_sink_explains_itself_and_fills_in_live(page, sink):
    page.goto("/")
    expect(page.get_by_role("heading", name="Waiting for the first readings")).to_be_visible()
    for link, text in {"Incidents": "No incidents", "Maintenance": "No visit needed", "Nodes": "No nodes"}.items():
        page.get_by_role("navigation").get_by_text(link).click()
        expect(page.get_by_role("heading", name=text)).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    example = page.locator("pre", has_text="curl").inner_text()
    for _ in range(4):
        subprocess.run(example, shell=True, check=True, capture_output=True, env=os.environ | {"no_proxy": "*"})
    expect(page.get_by_role("heading", name="Still learning")).to_be_visible()

    send(sink, reports=[report("shed", 10, "error", "stuck")])
    entry = page.locator(".feed .incident", has_text="shed")
    expect(entry).to_contain_text("still open")
    expect(page.locator(".welcome")).to_have_count(0)

    entry.focus()
    send(sink, reports=[report("shed", 20, "normal"), report("barn", 21, "error", "noise")])
    expect(entry).to_contain_text("lasted 10 min")
    expect(page.locator(".feed .incident")).to_have_count(2)
    expect(entry).to_be_focused()


def test_from_the_overview_to_the_reason_with_names_that_look_like_markup(page, network):
    page.goto("/")
    expect(page.locator(".legend li")).to_have_text(["Normal14", "Event4", "Silent1", "Error1"])
    expect(page.locator(".captions")).to_contain_text("4 nodes")
    expect(page.locator(".timeline a")).to_have_count(3)

    page.locator(".timeline a", has_text=TAG).click()
    expect(page.locator("h1")).to_contain_text(TAG)
    expect(page.locator(".verdict")).to_contain_text(FAULT_REASON)
    expect(page.locator(".plot.failed")).to_be_visible()
    page.unroute_all()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".plot .legend").first).to_contain_text(re.compile("Reading.*Estimate.*Neighbours"))
    traces = page.locator(".plot").first.evaluate("plot => Object.fromEntries(plot.data.map(t => [t.name, t.y]))")
    assert (traces["Reading"][-1], traces["Estimate"][-1], traces["Neighbours"][-1]) == (26, 20, 20)
    page.locator(".plot").first.hover()
    expect(page.locator(".hoverlayer").first).to_contain_text(LINK)
    expect(page.locator("main img, .verdict i, .plot a")).to_have_count(0)

    page.get_by_role("table").get_by_role("link", name=TAG).click()
    expect(page.locator("h1")).to_have_text(TAG)
    expect(page.locator(".plot .legend")).to_contain_text("Estimate")
    page.get_by_label("Period").select_option("Last day")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().count("temperature") >= 60
    expect(page).to_have_title(f"{TAG} · motejury")

    page.get_by_role("link", name="Overview").click()
    page.locator(".incident.event").click()
    expect(page.get_by_role("img", name="Nodes affected over time")).to_be_visible()


def test_lists_filter_and_keep_their_filters_in_the_address(page, network):
    page.goto("/#/incidents")
    expect(page.locator(".incident")).to_have_count(3)
    page.get_by_label("Label").select_option("Events")
    expect(page.locator(".incident")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Label")).to_have_value("event")
    page.locator(".incident").click()
    with page.expect_response("**/readings?node=n18&channel=temperature"):
        page.get_by_label("Sensor").select_option("n18 · temperature")

    page.get_by_role("link", name="Nodes", exact=True).click()
    page.get_by_label("Search").press_sequentially("<img")
    expect(page.locator("tbody .strong")).to_have_text([TAG])

    page.goto("/#/nodes/nobody")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_the_map_by_keyboard_and_by_mouse(page, network):
    page.goto("/")
    drawing = page.get_by_role("application")
    expect(drawing).to_contain_text("n07")
    for key in ["ArrowLeft"] * 5 + ["ArrowDown"] * 4:
        drawing.press(key)
    expect(page.locator(".map-tip")).to_contain_text(f"{TAG}Error: offset")
    drawing.press("Enter")
    expect(page.locator("h1")).to_have_text(TAG)

    page.go_back()
    expect(page.locator(".captions")).to_contain_text("4 nodes")
    fitted = drawing.locator(".mark.normal").get_attribute("d")
    page.get_by_label("Zoom in").click()
    expect(drawing.locator(".mark.normal")).not_to_have_attribute("d", fitted)
    drawing.drag_to(drawing, source_position={"x": 300, "y": 200}, target_position={"x": 400, "y": 250})
    page.get_by_role("button", name="Fit").click()
    expect(drawing.locator(".mark.normal")).to_have_attribute("d", fitted)
    x, y = marks(page, "normal")[1]
    drawing.click(position={"x": x, "y": y})
    expect(page.locator("h1")).to_have_text("n02")

    page.go_back()
    page.locator(".captions text").click()
    expect(page.locator("h1")).to_contain_text("4 nodes")


def test_nodes_go_from_a_board_to_a_map_across_the_date_line(page, sink):
    send(sink, reports=[report("n1", 10, "event"), *(report(node, 10, "normal") for node in ("n2", "n10", "n11"))])
    page.goto("/")
    expect(page.locator(".board li")).to_have_text(["n1", "n2", "n10", "n11"])
    expect(page.get_by_role("link", name="n1: Event")).to_be_visible()

    longitudes = {"n2": 179.99, "n10": -180, "n11": -179.99}
    send(sink, nodes=[NodeEntry(node, lat=-17, lon=lon) for node, lon in longitudes.items()])
    expect(page.get_by_role("heading", name="Map", exact=True)).to_be_visible()
    expect(page.locator(".headings")).to_have_text("No position")
    (west, level), (middle, _), (east, same_level) = sorted(marks(page, "normal"))
    assert level == same_level
    assert middle - west == pytest.approx(east - middle, abs=2) and middle - west > 50


def test_five_thousand_nodes_make_a_small_page(page, sink):
    nodes = [NodeEntry(f"n{index:04}", x=index % 100, y=index // 100) for index in range(5000)]
    send(sink, nodes=nodes, digests=[reading(node.node, 0, 20.0) for node in nodes])
    page.goto("/")
    expect(page.locator(".tiles")).to_contain_text("of 5,000")
    expect(page.locator(".ruler")).to_be_visible()
    assert len(marks(page, "normal") + marks(page, "unchecked")) == 5000
    assert page.locator("*").count() < 300

    page.goto("/#/nodes")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody .strong").first).to_have_text("n0050")


def test_no_page_is_wider_than_a_phone(page, network, api):
    page.set_viewport_size({"width": 360, "height": 740})
    incidents = [f"incidents/{incident['id']}" for incident in api("/incidents")["items"]]
    seen = None
    for path in ["", "incidents", "maintenance", "nodes", "gateways", f"nodes/{quote(TAG, safe='')}", *incidents]:
        page.goto(f"/#/{path}")
        page.wait_for_function("seen => document.querySelector('h1') && document.title !== seen", arg=seen)
        seen = page.title()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_nodes_of_a_gateway_that_is_away_are_never_green_even_once_that_is_dismissed(page, sink):
    send(sink, reports=[report(node, 10, "normal") for node in ("shed", "barn")])
    sink.service.store([], [("gw1", Status("online", 1))])
    page.goto("/")
    expect(page.get_by_role("heading", name="All quiet")).to_be_visible()
    sink.service.store([], [("gw1", Status("stopped", 2))])
    expect(page.get_by_role("heading", name="Not all is known")).to_be_visible()
    expect(page.locator(".tile.unknown")).to_contain_text("1 stopped")

    sink.service.store([], [("gw1", Status("offline", 3))])
    expect(page.get_by_role("link", name="shed: Unknown")).to_be_visible()
    expect(page.locator(".tiles")).to_contain_text("0 of 2")
    for path, text in {
        "maintenance": "Check its gateway, gw1",
        "nodes?state=unknown": "shed",
        "nodes/shed": "Facts",
    }.items():
        page.goto(f"/#/{path}")
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator(".badge.unknown")).to_have_count(2)
        expect(page.locator(".badge.normal")).to_have_count(0)

    page.goto("/#/gateways")
    page.get_by_role("link", name="Offline").click()
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("heading", name="Not all is known")).to_be_visible()
    expect(page.locator(".tile.normal")).to_have_count(0)
    sink.service.store([], [("gw1", Status("online", 4))])
    expect(page.get_by_role("heading", name="All quiet")).to_be_visible()


def test_a_sink_that_cannot_store_says_so_over_what_it_still_shows(page, network, tmp_path):
    page.goto("/")
    expect(page.locator("#connection")).to_have_text("Live")
    (tmp_path / "sink.db").unlink()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("cannot store reports|cannot use its database"))


def test_a_lost_sink_is_announced_and_found_again(browser, tmp_path):
    page = browser.new_page()
    with sink_in_thread(tmp_path / "sink.db") as sink:
        page.goto(sink.url)
        expect(page.locator("#connection")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_contain_text("The sink does not answer")

    with sink_in_thread(tmp_path / "sink.db", port=int(sink.url.strip("/").rpartition(":")[2])) as sink:
        send(sink, reports=[report("shed", 10, "error", "stuck")])
        expect(page.locator(".feed")).to_contain_text("shed")
        expect(page.locator("#trouble")).to_be_empty()
        page.close()
