import glob
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import forms
import psycopg
import pytest

from nightcast import api

PROGRAMS = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])  # noqa: PTH207
INITDB, PASSWORD, TABLE = shutil.which("initdb", path=PROGRAMS), "s3cret-word", forms.random_table(0)
pytestmark = pytest.mark.skipif(not INITDB, reason="needs PostgreSQL")


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as free, tempfile.TemporaryDirectory() as folder:
        port, user = free.getsockname()[1], "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        Path(folder).chmod(0o777)

        def call(program, *arguments):
            command = [Path(INITDB).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "planner", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
        call("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            with psycopg.connect(url := f"postgresql://planner@127.0.0.1:{port}/postgres", password=PASSWORD) as server:
                server.execute('CREATE TABLE "Sold" (shop text, date date, sales numeric(12, 2))')
                server.cursor().executemany('INSERT INTO "Sold" VALUES (%s, %s, %s)', TABLE.rows())
            yield url
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def test_a_table_is_forecast_from_init_and_its_password_is_kept_nowhere(workspace, address, monkeypatch, caplog):
    monkeypatch.setenv("WAREHOUSE", PASSWORD)
    caplog.set_level("DEBUG", "nightcast")
    drafted = api.init(address, workspace.path, force=True, password_env="WAREHOUSE")
    workspace.path.write_text(drafted.text + "models: seasonal_naive\nchecks: {units_are_unchanged: warn}\n")
    workspace.set_clock("2026-01-01 02:00")
    assert workspace.run().published
    assert workspace.query("FROM observations ORDER BY ALL").rows() == TABLE.rows()
    written = b"".join(path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())
    assert PASSWORD not in caplog.text
    assert PASSWORD.encode() not in written


def test_a_query_is_read_and_cannot_write(workspace, address, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    workspace.configure({"path": address, "query": """SELECT * FROM "Sold" WHERE shop LIKE '%' -- all"""})
    assert workspace.observations() == TABLE.rows()
    workspace.configure({"path": address, "query": 'SELECT * FROM "Sold" FOR UPDATE'})
    with pytest.raises(api.NightcastError, match="read-only transaction"):
        workspace.ingest()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda url: url, "authentication failed"),
        (lambda url: url.replace("planner", "planner:wrong-word"), "take the password out"),
        (lambda url: url + "?password=wrong-word", "take the password out"),
    ],
)
def test_a_wrong_or_misplaced_password_is_refused_without_being_shown(workspace, address, monkeypatch, change, message):
    monkeypatch.setenv("PGPASSWORD", "wrong-word")
    workspace.configure({"path": change(address), "table": "Sold"})
    with pytest.raises(api.NightcastError, match=message) as refusal:
        workspace.ingest()
    assert "wrong-word" not in str(refusal.value)
