from datetime import date

import pytest

from nightcast.pipeline.ingestion.date_formats import DATE_FORMATS, MONTH_FORMATS, is_date, is_period


@pytest.mark.parametrize("date_format", DATE_FORMATS + MONTH_FORMATS)
def test_init_recognises_every_format_that_a_run_reads(date_format):
    text = date(2024, 3, 15).strftime(date_format)
    assert is_period(text)
    assert is_date(text) == (date_format not in ("%Y", "%Y%m"))


@pytest.mark.parametrize("cell", ["Q1 2024", "2024q4", "March 5, 2024", "5.3.24 10:00 CET", "2023-02-29", "Sept 2024"])
def test_a_cell_with_the_shape_of_a_date_is_one_even_if_a_run_will_refuse_it(cell):
    assert is_date(cell)


@pytest.mark.parametrize("cell", ["", "2024.5", "1.2024", "1234,5", "1,234.50", "12345678", "1234", "Q5 2024", "May"])
def test_numbers_and_ids_are_no_periods(cell):
    assert not is_period(cell)
