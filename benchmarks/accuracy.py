"""Nightcast's scaled quantile loss beside the peers'.

python benchmarks/accuracy.py [fast] [standard] [best] [MODEL TYPE ...] [--tasks TASK ...] [--screening]
"""

import argparse
from collections.abc import Sequence
from statistics import geometric_mean, mean
from typing import Any

from tasks import TASKS, evaluate, task_spec
from workbench import print_table

# Recorded with the suite, on the same tasks and scorer; docs/benchmarks.md says how they were set up.
PEERS = ("GluonTS DeepAR", "AutoGluon", "Chronos-2")
PEER_LOSSES = {
    "carparts": (0.765, 0.763, 0.771),
    "epf_de": (0.894, 0.962, 0.531),
    "m4_hourly": (1.415, 0.681, 0.639),
    "m4_weekly": (2.086, 1.639, 1.670),
    "rossmann": (0.260, 0.272, 0.238),
    "tourism_monthly": (1.140, 1.168, 1.120),
    "walmart": (0.492, 0.419, 0.311),
    "walmart_dept": (1.385, 0.757, 0.666),
}
MOSTLY_ZERO = "carparts"  # its coverage says little
SEEDS = (0, 1)


def settings_of(variant: str) -> dict[str, Any]:
    if variant == "standard":
        return {}
    return {"effort": variant} if variant in ("fast", "best") else {"models": [variant]}


def compare_with_peers(variants: Sequence[str], tasks: Sequence[str]) -> None:
    results = {variant: {task: evaluate(task, **settings_of(variant)) for task in tasks} for variant in variants}
    cell = "{SQL:.3f} ({coverage80:.0%}, {seconds:.0f} s)".format_map
    rows = [[task, *PEER_LOSSES[task], *(cell(own[task]) for own in results.values())] for task in tasks]
    references = {name: {task: PEER_LOSSES[task][index] for task in tasks} for index, name in enumerate(PEERS)}
    references["the best peer"] = {task: min(PEER_LOSSES[task]) for task in tasks}
    blank = [""] * len(PEERS)
    for name, losses in references.items():
        ratios = (geometric_mean(own[task]["SQL"] / losses[task] for task in tasks) for own in results.values())
        rows.append([f"ratio to {name}", *blank, *ratios])
    if dense := [task for task in tasks if task != MOSTLY_ZERO]:
        gaps = (mean(abs(own[task]["coverage80"] - 0.8) for task in dense) for own in results.values())
        rows.append(["coverage, points from 80%", *blank, *(f"{100 * gap:.1f}" for gap in gaps)])
    print_table(["task", *PEERS, *variants], rows)


def compare_screening(tasks: Sequence[str]) -> None:
    rows = []
    for task in (task for task in tasks if task_spec(task)["known"]):
        seeds = [{"seed": seed} if seed else {} for seed in SEEDS]
        on = [evaluate(task, **seed) for seed in seeds]
        off = [evaluate(task, screening={"enabled": False}, **seed) for seed in seeds] if on[0]["dropped"] else on
        losses = (", ".join(f"{result['SQL']:.3f}" for result in results) for results in (on, off))
        rows.append([task, *losses, ", ".join(on[0]["dropped"]) or "nothing"])
    print_table(["task", "screening on, by seed", "off", "dropped"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("variants", nargs="*", default=["standard"])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--screening", action="store_true", help="also compare `standard` with screening off")
    arguments = parser.parse_args()
    compare_with_peers(arguments.variants, arguments.tasks)
    if arguments.screening:
        compare_screening(arguments.tasks)
