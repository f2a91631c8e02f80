import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from browser import needs_chromium, new_page
from playwright.sync_api import expect
from servers import is_listening
from workspace import sales_with_a_unit_error

from nightcast.pipeline.core.errors import BlockedError

TODAY = datetime.now(UTC).date()  # the UI plots only the newest dates, by the real clock
YESTERDAY = TODAY - timedelta(1)


@pytest.fixture
def address(workspace):
    workspace.set_clock(f"{TODAY} 02:00")
    workspace.write(sales_with_a_unit_error(str(YESTERDAY)))
    workspace.run(YESTERDAY - timedelta(1))
    workspace.run(YESTERDAY)
    with pytest.raises(BlockedError):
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


@needs_chromium
def test_runs_from_the_command_line_show_with_their_lineage_chart_checks_and_accuracy(workspace, address):
    expect.set_options(timeout=60_000)
    with new_page() as page:
        page.goto(f"{address}/locations/nightcast/jobs/test_forecast/runs")
        expect(page.get_by_text("Success", exact=True).first).to_be_visible()
        page.goto(f"{address}/assets/test/published_forecast?view=lineage")
        expect(page.get_by_text("candidate_forecast").first).to_be_visible()
        page.goto(f"{address}/assets/test/published_forecast?view=partitions&partition={YESTERDAY}")
        page.get_by_text("[Show Markdown]").click()
        expect(page.get_by_alt_text("Fan chart")).to_have_js_property("naturalWidth", 810)
        page.goto(f"{address}/assets/test/candidate_forecast?view=checks&checkDetail=units_are_unchanged")
        page.get_by_text("Execution history").click()
        expect(page.get_by_text("Has the unit changed?").first).to_be_visible()
        page.goto(f"{address}/assets/test/live_accuracy")
        page.get_by_role("button", name="Plots").click()
        expect(page.locator("canvas")).to_have_count(10)  # the row count, and nine measures of accuracy
        assert_backfilled_dates_have_scores_or_a_reason(page, workspace, address)


def assert_backfilled_dates_have_scores_or_a_reason(page, workspace, address):
    """The first date has no earlier forecast to score. The second scores the first, one step ahead."""

    def metadata(name):
        return page.get_by_role("row").filter(has=page.get_by_text(name, exact=True)).get_by_role("cell").nth(-2)

    partition = f"{address}/assets/test/live_accuracy?view=partitions&partition="
    page.goto(f"{partition}{YESTERDAY - timedelta(1)}")
    expect(metadata("why it is empty")).to_contain_text("none of them covers those periods")
    own = workspace.query(metadata("own scores").inner_text()).row(0, named=True)
    assert (own["as_of"], own["kind"], own["step"]) == (YESTERDAY - timedelta(1), "backfill", 1)
    page.goto(f"{partition}{YESTERDAY}")
    for name in ("points", "loss", "wape", "bias", "coverage80"):
        assert float(metadata(name).inner_text()) == pytest.approx(own[name], abs=1e-3)
