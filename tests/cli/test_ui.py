import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from workspace import daily_sales

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def address(workspace):
    workspace.write(daily_sales())
    workspace.run()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [Path(sys.executable).with_name("nightcast"), "ui", workspace.path, "--port", str(port)]
    ) as server:
        deadline = time.monotonic() + 120
        while server.poll() is None and not is_listening(port) and time.monotonic() < deadline:
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
        server.terminate()
    assert not is_listening(port), "the web server outlived the command"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_run_from_the_command_line_shows_with_its_lineage_and_chart(address):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(
            viewport={"width": 1600, "height": 1200}
        )
        page.goto(f"{address}/locations/nightcast/jobs/test_forecast/runs")
        expect(page.get_by_text("Success", exact=True)).to_be_visible()
        page.goto(f"{address}/assets/test/published_forecast?view=lineage")
        expect(page.get_by_text("candidate_forecast").first).to_be_visible()
        page.goto(f"{address}/assets/test/published_forecast?view=partitions&partition=2024-03-10")
        page.get_by_text("[Show Markdown]").click()
        expect(page.get_by_alt_text("Fan chart")).to_have_js_property("naturalWidth", 810)
