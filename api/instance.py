"""The Dagster instance in which a project's runs are recorded."""

from pathlib import Path

from ..pipeline.config.file import ProjectFile

LOCATION = "nightcast"
CONFIGURATION = """\
telemetry:
  enabled: false
nux:
  enabled: false  # a sign-up dialog that covers the first page
python_logs:
  managed_python_loggers: [nightcast]
  python_log_level: INFO
concurrency:
  runs:
    max_concurrent_runs: 1  # the others would only wait for the store's lock
run_monitoring:
  enabled: true
retention:
  sensor:
    purge_after_days:
      skipped: 1  # the monitor ticks four times a minute
"""


def dagster_home(file: ProjectFile) -> Path:
    home = file.run_history
    home.mkdir(parents=True, exist_ok=True)
    if not (configuration := home / "dagster.yaml").exists():
        configuration.write_text(CONFIGURATION, "utf-8")
    return home
