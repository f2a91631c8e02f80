"""Kills at random moments, two runs at once and a full disk, under the eyes of a client that stays connected.

python benchmarks/fault_injection.py [KILLS] [--small-disk FOLDER]

FOLDER must be on a small file system of its own, since it is filled up: mount -t tmpfs -o size=300m tmpfs FOLDER
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from workbench import print_table, write_project

FIRST, SERIES, HORIZON = date(2024, 3, 1), 20, 7


class Nights:
    def __init__(self, folder: Path, store: Path) -> None:
        sources = [{"path": "sales.csv", "id": "shop", "time": "date", "target": "sales"}]
        self.project = write_project(
            folder, frequency="D", horizon=HORIZON, sources=sources, models="seasonal_naive", store=str(store)
        )
        self.day = FIRST

    def advance(self) -> None:
        self.day += timedelta(1)
        days = pl.date_range(date(2023, 1, 1), self.day - timedelta(1), eager=True).alias("date")
        table = days.to_frame().join(pl.DataFrame({"shop": range(SERIES)}), how="cross", maintain_order="left_right")
        table.with_columns(sales=np.random.default_rng(0).poisson(50, len(table))).write_csv(
            self.project.with_name("sales.csv")
        )

    def start(self) -> subprocess.Popen[str]:
        command = [Path(sys.executable).with_name("nightcast"), "run", self.project]
        return subprocess.Popen(
            command, env=os.environ | {"NIGHTCAST_NOW": f"{self.day} 02:00"}, stderr=subprocess.PIPE, text=True
        )

    def finish(self, process: subprocess.Popen[str] | None = None) -> None:
        process = process or self.start()
        if (output := process.communicate()[1]) and process.returncode:
            sys.exit(output)


class Client(threading.Thread):
    """Reads the newest forecast again and again."""

    def __init__(self, store: Path) -> None:
        super().__init__(daemon=True)
        self.done = threading.Event()
        self._database = duckdb.connect(store / "catalog.duckdb", read_only=True, config={"threads": 1})
        self.reads, self.faults, self.dates = 0, list[str](), set[date]()

    def run(self) -> None:
        while not self.done.wait(0.1):
            try:
                rows = self._database.sql("SELECT as_of, count(p50) FROM latest_forecast GROUP BY ALL").fetchall()
                if [count for _, count in rows] != [SERIES * HORIZON]:
                    self.faults.append(str(rows))
                self.dates |= {day for day, _ in rows}
            except duckdb.Error as error:
                self.faults.append(str(error))
            self.reads += 1


def main(kills: int, small_disk: Path | None, folder: Path) -> None:
    store = (small_disk or folder) / "store"
    nights, chance, results = Nights(folder, store), random.Random(0), {}
    nights.advance()
    started = time.monotonic()
    nights.finish()
    seconds = time.monotonic() - started
    (client := Client(store)).start()

    killed = 0
    while killed < kills:
        nights.advance()
        for _ in range(4):  # each run starts from whatever the last one left
            process = nights.start()
            time.sleep(chance.uniform(0.25, 1) * seconds)  # the first quarter is spent on imports
            killed += process.poll() is None
            process.kill()
            process.wait()
        nights.finish()
    nights.advance()
    for process in [nights.start(), nights.start()]:
        nights.finish(process)

    for room in range(0, 1_200_000, 150_000) if small_disk else ():
        nights.advance()
        (ballast := store.with_name("ballast")).write_bytes(bytes(shutil.disk_usage(store).free - room))
        output = (process := nights.start()).communicate()[1]
        results[f"a disk with {room // 1000} kB free"] = output.splitlines()[-1][:70] if process.returncode else "ran"
        ballast.unlink()
        nights.finish()
    time.sleep(1)
    client.done.set()
    client.join()
    results |= {"kills": killed, "nights": (nights.day - FIRST).days, "of which the client saw": len(client.dates)}
    print_table(["", ""], (results | {"its reads": client.reads, "partial or failed": client.faults}).items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=100)
    parser.add_argument("--small-disk", type=Path)
    with tempfile.TemporaryDirectory() as temporary:
        main(**vars(parser.parse_args()), folder=Path(temporary))
