"""Each public data set from `init` to a forecast, with a few of its values compared with the file's own.

python benchmarks/first_steps.py [NAME ...]
"""

import json
import sys
from functools import partial
from pathlib import Path

from workbench import DATA, NIGHTCAST, Result, cached, measure, print_table

from nightcast import api

SCHEMAS = {
    "item-demand-time.csv.gz": "timestamp:timestamp target_value:float item_id:string",
    "consumer_electronics_TTS.csv.gz": "item_id:string store_id:string timestamp:timestamp demand:float",
    "consumer_electronics_RTS.csv.gz": "item_id:string store_id:string timestamp:timestamp price:float",
    "instruments_TTS.csv": "timestamp:timestamp item_id:string target_value:float",
    "instruments_RTS.csv": "timestamp:timestamp item_id:string loss_rate:float customer_request:integer",
    "instruments_IM.csv": "item_id:string model_type:string",
}
FOOD = "raw/food_demand"
# The files, the flags, and rows of `observations` as they were read off the files.
CASES: dict[str, tuple[str, str, list[str]]] = {
    "walmart": ("raw/walmart", "", ["1 2010-02-05 1643690.9", "45 2012-10-26 760281.43"]),
    "walmart_dept": ("raw/walmart_dept", "", ["1 1 2010-02-12 46039.49", "45 98 2012-10-26 1076.8"]),
    "rossmann": ("raw/rossmann", "", ["1 2013-01-02 5530", "1115 2015-07-31 8680"]),
    "food, one centre": (f"{FOOD}/train55.csv", "", ["1885 1 177", "2490 145 134"]),
    "food, eleven weeks": (
        f"{FOOD}/weeks_1_to_11.csv.gz {FOOD}/meal_info.csv {FOOD}/fulfilment_center_info.csv",
        "",
        ["10 1525 1 824", "30 1230 11 162"],
    ),
    "wine": ("raw/wine", "", ["Fortified 1980-01-01 2585", "Sparkling 1995-07-01 2031"]),
    "stocks": ("raw/stocks", "", ["AAPL 2015-01-21 27.387500762939453", "GOOGL 2025-01-17 196"]),
    "air quality": ("as_saved/AirQualityUCI.csv", "", ["CO(GT) 2004-03-10T18:00 2.6", "CO(GT) 2004-10-05 None"]),
    "load": (
        "as_saved/AEP_hourly.csv.gz",
        "--timezone US/Eastern --time-label end",
        ["2004-12-31T01:00-05:00 13478", "2014-11-02T01:00-05:00 12994", "2014-11-02T02:00-05:00 13190"],
    ),
    "downloads": ("as_saved/otexts_downloads.csv", "", ["2018-01-02 4070", "2022-04-10 24699"]),
    "yfinance": ("as_saved/AAPL_yfinance_3_header_rows.csv", "", ["2015-01-02 24.237552642822266"]),
    "world bank": ("as_saved/WDIData.csv.gz", "", ["Zimbabwe Population,_total 1961-01-01 3870756"]),
    "statistics bureau": ("as_saved/8635010.xlsx", "", ["A2551708L 1998-03-01 342654047", "A2551709R 2016-06-01 66.3"]),
    "amazon, electricity": ("amazon_forecast/item-demand*", "", ["client_12 2014-01-01T02:00 33.5820895522388"]),
    "amazon, electronics": ("amazon_forecast/consumer*", "", ["item_300 store_005 2019-09-01 400.2264761"]),
    "amazon, instruments": ("amazon_forecast/instruments*", "", ["Drums_4 1974-09-01 7776", "Guitar_1 2021-11-01 0"]),
}


def with_schema(path: Path, folder: Path) -> list[Path]:
    if path.name not in SCHEMAS:
        return [path]
    pairs = (column.split(":") for column in SCHEMAS[path.name].split())
    attributes = [{"AttributeName": name, "AttributeType": kind} for name, kind in pairs]
    (schema := folder / f"{path.stem}.json").write_text(json.dumps({"Attributes": attributes}))
    return [path, schema]


def is_observed(folder: Path, row: str) -> bool:
    *ids, time, value = row.split()
    columns = api.query(folder, "FROM observations LIMIT 0").columns
    tests = [f"""replace("{name}", ' ', '_') = '{text}'""" for name, text in zip(columns, ids, strict=False)]
    time += ":00" * ("T" in time and len(time) == len("2000-01-01T00:00"))
    found = api.query(folder, f"FROM observations WHERE {' AND '.join(tests or ['true'])} AND timestamp = '{time}'")
    return found[columns[-1]].to_list() == [None if value == "None" else float(value)]


def first_forecast(name: str, folder: Path) -> Result:
    patterns, flags, rows = CASES[name]
    data = [each for pattern in patterns.split() for path in DATA.glob(pattern) for each in with_schema(path, folder)]
    costs = [measure([NIGHTCAST, *words], folder) for words in (["init", *data, *flags.split()], ["run"])]
    return {
        "flags": flags,
        "series": api.query(folder, "SELECT count(*) FROM series_status").item(),
        "rows published": api.query(folder, "SELECT count(*) FROM latest_forecast").item(),
        "`init`, `run` (s)": ", ".join(f"{cost['seconds']:.0f}" for cost in costs),
        "values agree": f"{sum(is_observed(folder, row) for row in rows)} of {len(rows)}",
    }


if __name__ == "__main__":
    results = {name: cached(f"first-{name}", partial(first_forecast, name)) for name in sys.argv[1:] or CASES}
    print_table(["data", *next(iter(results.values()))], [[name, *row.values()] for name, row in results.items()])
