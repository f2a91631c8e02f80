"""A draft is a project file in the making, with the reason for each guess."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...config.source import Source

HEADING = "# Written by `nightcast init`. Check each guess; docs/settings.md explains every key."
FIRST_KEYS = ("path", "sheet", "table", "query", "id", "time", "time_parts", "target", "known", "past", "static")


@dataclass
class Entries:
    values: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)

    def put(self, key: str, value: Any, comment: str = "") -> None:
        if value not in (None, (), [], {}):
            self.values[key], self.comments[key] = value, comment

    def choose(self, key: str, given: Any, guess: Any, why: str) -> Any:
        """Put and return what the user gave, or else the guess with its reason."""
        if given:
            self.put(key, given)
        else:
            self.put(key, guess, f"guess: {why}")
        return self.values.get(key)

    def lines(self, order: tuple[str, ...] = ()) -> Iterator[str]:
        for key in sorted(self.values, key=lambda key: order.index(key) if key in order else len(order)):
            value = list(self.values[key]) if isinstance(self.values[key], tuple) else self.values[key]
            # Inside a flow sequence, YAML keeps any text on one line.
            text = yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False)
            yield f"{key}: {text.strip()[1:-1]}" + _comment(self.comments.get(key, ""), "  # ")


@dataclass
class Draft:
    project: Entries = field(default_factory=Entries)
    sources: list[Entries] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def text(self) -> str:
        lines = [HEADING, *(_comment(remark, "# ") for remark in self.remarks), *self.project.lines(), "sources:"]
        for source in self.sources:
            first, *rest = source.lines((*FIRST_KEYS, *Source.model_fields))
            lines += [f"  - {first}", *(f"    {line}" for line in rest)]
        return "\n".join(lines) + "\n"


def _comment(text: str, lead: str) -> str:
    """Return a comment on one line, since a line break in a column's name would end it."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return lead + printable if text else ""
