"""The settings that turn a forecast into decisions: replenishment, and the planners' overrides."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ValidationInfo, field_validator, model_validator

from ..core.errors import NightcastError
from ..core.settings import Settings
from .source import Source

# Each term of an order has its rule, in words for the message and as a test.
TERMS = {
    "lead_time": ("a whole number of periods, from 0", lambda value: (value >= 0) & (value % 1 == 0)),
    "review_period": ("a whole number of periods, from 1", lambda value: (value >= 1) & (value % 1 == 0)),
    "pack_size": ("above 0", lambda value: value > 0),
    "minimum_order": ("0 or more", lambda value: value >= 0),
    "holding_cost": ("0 or more", lambda value: value >= 0),
    "shortage_cost": ("0 or more", lambda value: value >= 0),
    "service_level": ("between 0 and 1, such as 0.95", lambda value: (value > 0) & (value < 1)),
}


def _number_or_name(given: Any) -> Any:
    try:
        return float(given)
    except (TypeError, ValueError):
        return given


Term = Annotated[float | str, BeforeValidator(_number_or_name)]


class PlanningTable(Source):
    """A table that is read as a source is, but afresh in each run, and that no model sees."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _roles_make_sense(self) -> Self:
        if self.target or self.covariates or self.lifecycle or self.available or self.known_at or self.wide:
            raise ValueError("this table takes the settings that say how to read a source, but not its roles.")
        return self


class QuantityTable(PlanningTable):
    quantity: str
    aggregate: Literal["sum"] | None = None


class Replenishment(Settings):
    """Each term is a number, or the name of a static column that has one for each series."""

    stock: QuantityTable
    open_orders: QuantityTable | None = None
    variable: str | None = None
    lead_time: Term
    review_period: Term = 1.0
    pack_size: Term = 1.0
    minimum_order: Term = 0.0
    holding_cost: Term | None = None
    shortage_cost: Term | None = None
    service_level: Term | None = None

    @property
    def terms(self) -> dict[str, float | str]:
        return {name: value for name in TERMS if (value := getattr(self, name)) is not None}

    @field_validator(*TERMS)
    @classmethod
    def _in_range(cls, given: float | str | None, field: ValidationInfo) -> float | str | None:
        words, is_valid = TERMS[str(field.field_name)]
        if isinstance(given, float) and not is_valid(given):
            raise ValueError(f"it must be {words}.")
        return given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        aims = self.terms.keys() & {"holding_cost", "shortage_cost", "service_level"}
        if aims not in ({"holding_cost", "shortage_cost"}, {"service_level"}):
            raise ValueError("give either `holding_cost` and `shortage_cost`, or `service_level`.")
        if self.open_orders and not self.open_orders.time:
            raise ValueError("`open_orders` needs `time`, the column that says when each arrives.")
        if self.stock.time:
            raise ValueError("`stock` is what is on hand now, so it takes no `time`.")
        return self


def refuse_short_horizon(needed: float, horizon: int) -> None:
    if needed > horizon:
        raise NightcastError(
            f"The horizon of {horizon} is too short for `replenishment`. It must cover the `lead_time` and then the "
            f"`review_period` that the order is for, so set `horizon: {needed:g}` or more."
        )
