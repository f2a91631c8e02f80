import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from workspace import daily_sales

from nightcast import api
from nightcast.assets.failures import STOPPED
from nightcast.cli.main import main

PROGRAM = Path(sys.executable).with_name("nightcast")


def nightcast(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_demo_publishes_and_drops_exactly_the_planted_covariates(tmp_path):
    result = nightcast("demo", tmp_path)
    assert result.exit_code == 0
    assert "Published 588 rows" in result.output
    dropped = api.query(tmp_path, "SELECT covariate FROM screening_decisions WHERE NOT kept")
    assert set(dropped["covariate"]) == {"rival_price", "lucky_number"}
    losses = dict(
        api.query(tmp_path, "SELECT model, avg(sql) FROM backtest_metrics WHERE scope = 'overall' GROUP BY 1").rows()
    )
    assert losses["ensemble"] < 0.7 * losses["seasonal_naive"]


def test_the_demo_does_not_overwrite_a_users_folder(workspace):
    result = nightcast("demo", workspace.folder)
    assert (result.exit_code, "holds something other than the demo" in result.output) == (1, True)


def test_run_backfill_query_and_export(workspace):
    workspace.write(daily_sales())
    assert "Published 14 rows as of 2024-03-10" in nightcast("run", workspace.path).output
    nightcast("backfill", workspace.path, "--from", "2024-03-01", "--to", "2024-03-01")
    assert "| 2024-03-01 |" in nightcast("query", workspace.path, "SELECT DISTINCT as_of FROM forecasts").output
    nightcast("export", workspace.path, "forecasts", workspace.folder / "out.csv")
    assert len((workspace.folder / "out.csv").read_text().splitlines()) == 29
    assert nightcast("query", workspace.path, "SELECT nope FROM forecasts").output.startswith("Error: ")


@pytest.mark.parametrize(
    ("source", "extra_row", "message"),
    [
        ({"path": "sale.csv"}, "", "Did you mean 'sales.csv'?"),
        ({"target": "sale"}, "", "sales.csv has no column 'sale'. Did you mean 'sales'?"),
        ({}, "c,2024-03-09,many,0\n", "sales.csv, row 142, column 'sales': 'many' is not a number."),
        (
            {},
            "b,2024-03-09,1,0\n",
            "sales.csv, row 142 has the same series and 'date' (2024-03-09) as sales.csv, row 141.",
        ),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_the_store_as_it_was(workspace, source, extra_row, message):
    workspace.write(daily_sales())
    workspace.ingest()
    before = workspace.store_content()
    workspace.configure(source)
    workspace.write(daily_sales().write_csv() + extra_row)
    result = nightcast("run", workspace.path)
    (error,) = (line for line in result.output.splitlines() if not line.startswith("Reading"))
    assert (result.exit_code, message in error) == (1, True)
    assert workspace.store_content() == before


def test_a_read_only_store_gives_one_line(workspace):
    workspace.night(10)
    for path in (workspace.store.root, *workspace.store.root.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
    # Root writes anywhere, unless it gives up that right.
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    result = subprocess.run([*as_a_user, PROGRAM, "run", workspace.path], capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, str(workspace.store.root) in line, "must be writable" in line) == (1, True, True)


def test_ctrl_c_gives_one_line(workspace):
    workspace.write(daily_sales())
    workspace.configure(models={"deepar": {"steps": 10**6}})
    command = [PROGRAM, "run", workspace.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while process.poll() is None and not (workspace.store.cache / "screening").exists():
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        output = process.stderr.read()
    assert "Traceback" not in output, output
    assert (process.returncode, output.splitlines()[-1]) == (130, "Interrupted.")
    assert f"The last run failed. {STOPPED}" in api.status(workspace.path).attention
