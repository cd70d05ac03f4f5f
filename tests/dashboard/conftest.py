import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from dashboard.staging import sink_in_thread, stage_network
from support.servers import require


# Playwright keeps an event loop running in this thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def sink_settings():
    return {}


@pytest.fixture
def sink(tmp_path, sink_settings):
    with sink_in_thread(tmp_path / "sink.db", **sink_settings) as sink:
        yield sink


@pytest.fixture
def network(sink):
    stage_network(sink)
    return sink


@pytest.fixture
def api(sink):
    with httpx.Client(base_url=f"{sink.url.rstrip('/')}/api/v1", trust_env=False) as client:
        yield lambda path, **query: client.get(path, params=query).raise_for_status().json()


def is_expected(line):
    """Advice, refusals that tests provoke, and Plotly's unused style sheet for tile maps."""
    is_plotly_style = line.text.startswith("Applying inline style") and "plotly" in line.location["url"]
    return line.type != "error" or is_plotly_style or line.text.startswith("Failed to load resource")


@pytest.fixture
def page(browser, sink):
    """Fails the test on a script error, a breach of the security policy, or a request to anywhere else."""
    context = browser.new_context(base_url=sink.url, viewport={"width": 1400, "height": 900})
    page = context.new_page()
    # Loading the plotting library takes longer than most tests, so a test that wants it calls unroute_all.
    page.route("**/plotly.min.js", lambda route: route.abort())
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: is_expected(line) or faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(sink.url) or faults.append(request.url))
    yield page
    context.close()
    assert not faults
