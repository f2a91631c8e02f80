"""Choose order quantities by simulating the stock on sample paths. Demand that the stock cannot meet is lost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.history import Flags, Floats, Integers

Outcome = tuple[Floats, Floats, Floats]
ROUNDING = 1e-6  # Settings from static columns have 32 bits.


@dataclass(frozen=True)
class Policy:
    """Each array has a value for each row. Without a service level, the costs decide."""

    lead_time: Floats
    review_period: Floats
    pack_size: Floats
    minimum_order: Floats
    holding_cost: Floats | None = None
    shortage_cost: Floats | None = None
    service_level: Floats | None = None


def plan_orders(demand: Floats, on_hand: Floats, arrivals: Floats, policy: Policy) -> Outcome:
    """Return each row's order, and the expected shortage and leftover in the periods that it covers.

    `demand` is shaped (rows, steps, paths) and `arrivals` (rows, steps). An order covers the periods from its own
    arrival to that of the next one. No later order can take back its leftover, which is charged for one more period.
    """
    # Past the horizon, another path's last step stands in for that period.
    demand = np.concatenate([demand, np.roll(demand[:, -1:], 1, axis=2)], axis=1)
    arrivals = np.pad(arrivals, [(0, 0), (0, 1)])
    rows, lead, pack = np.arange(len(demand)), policy.lead_time.astype(int), policy.pack_size

    def simulate(stock: Floats, first: Integers, periods: Floats) -> Outcome:
        """Return, for each path, the stock that is left, the demand that is lost, and the units held over a period."""
        lost, held = np.zeros(stock.shape), np.zeros(stock.shape)
        for period in range(int(periods.max(initial=0))):
            step, counts = np.minimum(first + period, demand.shape[1] - 1), (period < periods)[:, None]
            balance = stock + counts * (arrivals[rows, step, None] - demand[rows, step].clip(min=0))
            stock = balance.clip(min=0)
            lost, held = lost + stock - balance, held + counts * stock
        return stock, lost, held

    start = np.repeat(on_hand[:, None], demand.shape[2], axis=1)
    on_arrival = simulate(start, 0 * lead, policy.lead_time)[0]

    def outcome(packs: Floats) -> Outcome:
        return simulate(on_arrival + (packs * pack)[:, None], lead, policy.review_period)

    def cost(packs: Floats) -> Floats:
        assert policy.shortage_cost is not None and policy.holding_cost is not None
        leftover, lost, held = outcome(packs)
        held += simulate(leftover, lead + policy.review_period.astype(int), np.ones(len(rows)))[2]
        return policy.shortage_cost * lost.mean(axis=1) + policy.holding_cost * held.mean(axis=1)

    def is_enough(packs: Floats, than: Floats) -> Flags:
        """Whether so many packs meet the service level, or cost no more than a larger number."""
        if policy.service_level is None:
            return cost(packs) <= cost(than)
        return (outcome(packs)[1] == 0).mean(axis=1) >= policy.service_level - ROUNDING

    most = np.ceil(outcome(0 * pack)[1].max(axis=1) / pack)
    packs = _least(lambda packs: is_enough(packs, packs + 1), most)
    fewest = np.ceil(policy.minimum_order / pack - ROUNDING)
    packs = np.where(packs >= fewest, packs, np.where(is_enough(0 * packs, fewest), 0, fewest))
    leftover, lost, _ = outcome(packs)
    return packs * pack, lost.mean(axis=1), leftover.mean(axis=1)


def _least(is_enough: Callable[[Floats], Flags], most: Floats) -> Floats:
    """Find by bisection the least whole number that is enough, given that `most` is."""
    low, high = np.zeros_like(most), most
    for _ in range(int(most.max(initial=0)).bit_length()):
        middle = (low + high) // 2
        enough = is_enough(middle)
        low, high = np.where(enough, low, np.minimum(middle + 1, high)), np.where(enough, middle, high)
    return high
