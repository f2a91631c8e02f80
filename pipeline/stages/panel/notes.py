"""What a run says about the data that it sees."""

from collections import Counter
from collections.abc import Iterator

from ...config.project import Project
from ...core.errors import counted


def gap_notes(project: Project, gaps: Counter[str]) -> Iterator[str]:
    if gaps["zero"]:
        yield f"Filled {counted(gaps['zero'], 'period')} with zero, where a series has no row."
    if gaps["unknown"]:
        periods = counted(gaps["unknown"], "period")
        yield f"Left {periods} unknown, where a series has no row. If that means zero, set `absent: zero`."
    for name in (*project.columns("target"), *project.columns("known"), *project.columns("past")):
        if (rules := project.fill_rules(name)) and (count := gaps[f"filled {name}"]):
            how = ", ".join(f"{part}: {rule}" for part, rule in rules if rule != "unknown")
            yield f"Filled {counted(count, 'period')} of {name} ({how})."
