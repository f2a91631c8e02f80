from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from workspace import SALES, daily_sales

from nightcast import api
from nightcast.pipeline.evaluation.inventory import Policy, plan_orders

COSTS = {"holding_cost": 0.2, "shortage_cost": 1}


def played(demand, on_hand, arrivals, lead, review, order):
    """The mean cost, the chance of no shortage, the shortage and the leftover, path by path."""
    results = []
    for path in np.vstack([demand, np.roll(demand[-1], 1)]).T:
        stock, lost, held = on_hand, 0, 0
        for step in range(lead + review):
            stock += arrivals[step] + (order if step == lead else 0)
            sold = min(stock, path[step])
            stock -= sold
            if step >= lead:
                lost, held = lost + path[step] - sold, held + stock
        held += max(stock + [*arrivals, 0][lead + review] - path[lead + review], 0)
        results.append((lost + 0.2 * held, lost == 0, lost, stock))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("aim", [COSTS, {"service_level": 0.9}])
def test_orders_are_the_best_that_a_slow_search_finds(aim):
    random, rows = np.random.default_rng(0), 24
    demand = random.poisson(random.uniform(0, 6, (rows, 1, 1)), (rows, 5, 31)).astype(float)
    on_hand, arrivals = random.integers(0, 9, rows).astype(float), random.integers(0, 3, (rows, 5)).astype(float)
    lead, review, pack, minimum = (random.choice(each, rows) for each in ([0, 1, 3], [1, 2], [1, 4], [0, 7]))
    policy = Policy(lead, review, pack, minimum, **{name: np.full(rows, value) for name, value in aim.items()})
    for row, (order, *expected) in enumerate(zip(*plan_orders(demand, on_hand, arrivals, policy), strict=True)):
        allowed = [size for size in range(0, 30, pack[row]) if size == 0 or size >= minimum[row]]
        found = {
            size: played(demand[row], on_hand[row], arrivals[row], lead[row], review[row], size) for size in allowed
        }
        if aim == COSTS:
            assert found[order][0] == pytest.approx(min(result[0] for result in found.values()))
        else:
            assert order == min(size for size, result in found.items() if result[1] >= 0.9)
        assert expected == pytest.approx(found[order][2:])


def configure(workspace, stock="shop,on_hand\n01,5\n02,45\n", **terms):
    """Each shop sells ten a day, and shop 04 has long been closed."""
    table = daily_sales(days=120, shops=["01", "02", "03", "04"]).with_columns(sales=10)
    workspace.write(table.filter((pl.col("shop") != "04") | (pl.col("date") < date(2024, 1, 1))))
    workspace.write("shop,days\n01,2\n02,4\n03,1\n04,1\n", "shops.csv")
    workspace.write(stock, "stock.csv")
    workspace.write("store,due,units\n02,2024-03-01,1\n02,2024-03-12,1\n02,2024-03-12,1\n02,2024-05-01,9\n", "due.csv")
    tables = {
        "stock": {"path": "stock.csv", "quantity": "on_hand"},
        "open_orders": {"path": "due.csv", "id": "store", "time": "due", "quantity": "units"},
    }
    sources = [SALES, {"path": "shops.csv", "id": "shop", "static": "days"}]
    workspace.configure(sources=sources, replenishment=tables | {"lead_time": "days"} | COSTS | terms)


def test_lost_sales_are_not_made_up_and_new_stock_republishes(workspace):
    configure(workspace, "shop,on_hand\n01,5\n02,45\n04,0\n")
    workspace.stages()
    assert workspace.query("SELECT shop, quantity, arrives, note FROM orders ORDER BY shop").rows() == [
        ("01", 10, datetime(2024, 3, 12), None),
        ("02", 2, datetime(2024, 3, 14), None),
        ("03", None, None, "It has no row in stock.csv."),
        ("04", 0, datetime(2024, 3, 11), None),
    ]
    assert not workspace.stages().published
    workspace.write("shop,on_hand\n01,27\n", "stock.csv")
    assert workspace.stages().published
    assert workspace.value("SELECT quantity FROM orders WHERE shop = '01'") == 3


def test_open_orders_are_dated_by_their_calendar(workspace):
    calendar = {"path": "days.csv", "code": "d", "time": "date"}
    configure(workspace, open_orders={"path": "coded.csv", "time": "due", "quantity": "units", "calendar": calendar})
    workspace.write("shop,due,units\n02,d_1,3\n", "coded.csv")
    for due, quantity in (("2024-03-12", 2), ("2024-05-01", 5)):
        workspace.write(f"d,date\nd_1,{due}\n", "days.csv")
        workspace.stages()
        assert workspace.value("SELECT quantity FROM orders WHERE shop = '02'") == quantity


def test_a_copy_of_the_open_orders_is_counted_once(workspace):
    configure(workspace, open_orders={"path": "due*.csv", "id": "store", "time": "due", "quantity": "units"})
    workspace.write((workspace.folder / "due.csv").read_text(), "due (1).csv")
    workspace.stages()
    assert workspace.value("SELECT quantity FROM orders WHERE shop = '02'") == 2


def test_equal_stock_in_the_folders_of_two_shops_is_no_copy(workspace):
    for shop in "ab":
        workspace.write("on_hand\n3\n", f"stock/shop={shop}/part.csv")
    workspace.write(daily_sales().with_columns(sales=10))
    workspace.configure(replenishment={"stock": {"path": "stock", "quantity": "on_hand"}, "lead_time": 0} | COSTS)
    workspace.stages()
    assert workspace.query("SELECT quantity FROM orders")["quantity"].to_list() == [7, 7]


def test_stock_is_not_added_up_when_another_aggregate_is_asked_for(workspace):
    workspace.write(daily_sales().with_columns(sales=10))
    workspace.write("shop,on_hand\na,5\na,3\n", "stock.csv")
    stock = {"path": "stock.csv", "quantity": "on_hand", "aggregate": "last"}
    workspace.configure(replenishment={"stock": stock, "lead_time": 0} | COSTS)
    with pytest.raises(api.NightcastError, match="stock > aggregate: Input should be 'sum'"):
        workspace.stages()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lead_time": 7}, "set `horizon: 8`"),
        ({"review_period": 4}, "set `horizon: 8`"),
        ({"lead_time": 1.5}, "whole number"),
        ({"lead_time": "day"}, "Did you mean 'days'"),
        ({"service_level": 0.9}, "give either"),
        ({"stock": "shop,on_hand\n1,5\n"}, r"stock.csv, row 2 \(1\)"),
        ({"stock": "shop,on_hand\n01,5\n01,6\n"}, "row 3 repeats"),
        ({"stock": "shop,on_hand\n01,few\n"}, "row 2, column 'on_hand': 'few' is not a number"),
    ],
)
def test_a_mistake_is_named(workspace, changes, message):
    configure(workspace, **changes)
    with pytest.raises(api.NightcastError, match=message):
        workspace.stages()
