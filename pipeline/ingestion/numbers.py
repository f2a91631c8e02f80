"""This module decides which values of targets and covariates are numbers, categories or missing."""

import logging

from ..core.booleans import FLAG_WORDS, TRUE_FALSE
from ..core.sql import literal
from ..store.columns import number_column, text_column
from .delivery import Delivery

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING_WORDS = ("", "na", "n/a", "nan", "null", "none", "-", ".", *SPREADSHEET_ERRORS)
MISSING = f"({', '.join(map(literal, MISSING_WORDS))})"
NUMBER_PATTERNS = {
    ".": r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?",
    ",": r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?",
}
CURRENCIES = "$€£¥₹"
SIGNS = f"{CURRENCIES}% "
ACCOUNTING_ZERO = f"[{CURRENCIES}] *-|- *[{CURRENCIES}]"
LARGEST = 1e18  # Squares must fit the 32-bit floats that models compute in.
MOST_NUMBERS_IN_A_CATEGORY = 10

logger = logging.getLogger(__name__)


def value_expressions(delivery: Delivery) -> list[str]:
    """Return SQL over `raw` for the stored value columns, and refuse values that do not suit their role."""
    source, expressions = delivery.source, []
    decimal = source.decimal or decimal_mark(delivery)
    for name in source.values:
        cell = delivery.column(name)
        if name == source.available:
            word = f"lower(trim({cell}::VARCHAR))"
            number = f"coalesce({_word_as_number(word, FLAG_WORDS)}, {text_as_number(word, decimal)})"
            delivery.refuse_any(name, f"{number} IS NULL AND {word} NOT IN {MISSING}", "{} is neither true nor false.")
        elif name in source.categorical:
            number, text = "NULL::DOUBLE", f"nullif(trim({cell}::VARCHAR), '')"
        else:
            number = text_as_number(cell, decimal) if delivery.is_text(name) else f"try_cast({cell} AS DOUBLE)"
            number = f"nullif({number}, 'nan'::DOUBLE)"
            is_word = f"{number} IS NULL AND lower(trim({cell}::VARCHAR)) NOT IN {MISSING}"
            has_words = _check(delivery, name, number, is_word)
            if name in source.target and delivery.is_text(name):
                _check_currencies(delivery, name)
            # Beside other words, 'NA' and 'None' are categories like any other.
            text = f"if({number} IS NULL, nullif(trim({cell}::VARCHAR), ''), NULL)" if has_words else "NULL::VARCHAR"
        expressions.append(f"{number} AS {number_column(name)}")
        if name in source.covariates:
            expressions.append(f"{text} AS {text_column(name)}")
    return expressions


def _as_typed(cell: str) -> str:
    """Return SQL that replaces a typeset minus sign, and drops no-break spaces between thousands."""
    return f"translate(trim({cell}), '\u2212\u00a0\u202f', '-')"


def _is_number_with(cell: str, decimal: str) -> str:
    """Return SQL that tests for a number with this decimal mark. It may have a currency, a percent sign or brackets."""
    number = f"[{SIGNS}]*{NUMBER_PATTERNS[decimal]}[{SIGNS}]*"
    pattern = rf"(-[{CURRENCIES}])?{number}|[{SIGNS}]*\({number}\)[{SIGNS}]*"
    return f"regexp_full_match({_as_typed(cell)}, {literal(pattern)})"


def text_as_number(cell: str, decimal: str) -> str:
    thousands = "," if decimal == "." else "."
    plain = f"translate({_as_typed(cell)}, '({decimal}{thousands}){SIGNS}', '-.')"
    number = f"try_cast({plain} AS DOUBLE) / if(contains({cell}, '%'), 100, 1)"
    number = f"coalesce({number}, if(regexp_full_match(trim({cell}), '{ACCOUNTING_ZERO}'), 0, NULL))"
    boolean = _word_as_number(cell, TRUE_FALSE)
    quick = f"coalesce(try_cast({cell} AS DOUBLE), {boolean})" if decimal == "." else boolean
    return f"coalesce({quick}, if({_is_number_with(cell, decimal)}, {number}, NULL))"


def _word_as_number(cell: str, numbers: dict[str, int]) -> str:
    cases = " ".join(f"WHEN {literal(word)} THEN {number}::DOUBLE" for word, number in numbers.items())
    return f"CASE lower(trim({cell})) {cases} END"


def decimal_mark(delivery: Delivery) -> str:
    """Decide the decimal mark by the values that can be read in only one way, or else by earlier deliveries."""
    source, earlier = delivery.source, delivery.inferred_formats.decimal
    names = [name for name in source.values if delivery.is_text(name) and name not in source.categorical]
    cells = [delivery.column(name) for name in names]
    delimiters = {file.delimiter for file in delivery.files}
    # A point is in doubt only between semicolons, which is how comma locales save CSV, or after decimal commas.
    marks = ",." if ";" in delimiters or earlier == "," else ","
    doubtful = {cell: " OR ".join(f"contains({cell}, '{mark}')" for mark in marks) for cell in cells}
    if not cells or not _any(delivery, " OR ".join(doubtful.values())):
        return "."
    for mark, other in (".,", ",."):
        if _any(
            delivery, " OR ".join(f"{_is_number_with(c, mark)} AND NOT {_is_number_with(c, other)}" for c in cells)
        ):
            delivery.inferred_formats.decimal = mark
            return mark
    if earlier:
        return earlier
    if delimiters != {","}:
        for name, cell in zip(names, cells, strict=True):
            problem = '{} can be read in two ways. Set the source\'s `decimal` to "." or ",".'
            delivery.refuse_any(name, f"({doubtful[cell]}) AND {_is_number_with(cell, '.')}", problem)
    return "."


def _any(delivery: Delivery, condition: str) -> bool:
    return bool(delivery.database.execute(f"SELECT 1 FROM raw WHERE {condition} LIMIT 1").fetchall())


def _check(delivery: Delivery, name: str, number: str, is_word: str) -> bool:
    """Refuse words among numbers, and say whether the column is a category."""
    cell = delivery.column(name)
    ((words, numbers, largest),) = delivery.database.execute(f"""
        SELECT count(*) FILTER ({is_word}), count({number}), max(abs({number})) FROM (SELECT DISTINCT {cell} FROM raw)
    """).fetchall()
    if (largest or 0) > LARGEST:
        delivery.refuse_any(name, f"abs({number}) > {LARGEST}", f"{{}} is beyond the limit of ±{LARGEST:g}.")
    if words and name in delivery.source.target:
        delivery.refuse_any(name, is_word, "{} is not a number. Correct it, or leave it blank if it is unknown.")
    if words and numbers > max(words, MOST_NUMBERS_IN_A_CATEGORY):
        problem = "{} is not a number, unlike most of the column. Correct it, or list the column under `categorical`."
        delivery.refuse_any(name, is_word, problem)
    return bool(words)


def _check_currencies(delivery: Delivery, name: str) -> None:
    """Refuse to combine the rows of a series that has two currencies, and warn of any other mix."""
    series = f"row({', '.join([*map(delivery.column, delivery.source.id), 'true'])})"
    sign = f"regexp_extract({delivery.column(name)}, '[{CURRENCIES}]')"
    firsts = delivery.database.execute(f"""
        SELECT sign, min(position) AS first, count(*) OVER (PARTITION BY series) > 1 AS is_mixed
        FROM (SELECT position, {series} AS series, {sign} AS sign FROM raw)
        WHERE sign <> '' GROUP BY sign, series ORDER BY is_mixed DESC, series, first
    """).fetchall()
    if len(signs := dict.fromkeys(sign for sign, _, _ in firsts)) < 2:
        return
    (first, _, is_mixed), (second, position, _) = firsts[:2]
    if is_mixed and delivery.source.aggregate:
        problem = f"one series has amounts in {first} and in {second}, which cannot be combined. "
        delivery.refuse(position, name, problem + "Convert them, or add a column for the currency to `id`.")
    logger.warning("'%s' has amounts in %s, which are not converted.", name, " and ".join(signs))
