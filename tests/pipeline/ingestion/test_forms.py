import forms
import numpy as np
import pytest

from nightcast.api import NightcastError

by_form = pytest.mark.parametrize("form", forms.FORMS, ids=lambda form: form.__name__)


@by_form
@pytest.mark.parametrize("seed", range(2))
def test_any_table_reads_back_equal_from_any_form(workspace, form, seed):
    table = forms.random_table([seed, forms.FORMS.index(form)])
    workspace.configure(form(table, workspace.folder))
    assert workspace.observations() == table.rows()


@pytest.mark.parametrize(
    "form",
    [forms.clean, forms.continental, forms.column_for_each_period, forms.workbook, forms.archive, forms.in_sqlite],
    ids=lambda form: form.__name__,
)
def test_a_damaged_file_is_refused_with_the_store_unchanged_or_else_read_as_it_is(workspace, form):
    table, random = forms.random_table(1), np.random.default_rng(0)
    workspace.configure(source := form(table, workspace.folder))
    workspace.ingest()
    whole, refused = (workspace.folder / source["path"]).read_bytes(), 0
    for attempt in range(9):
        at, before = random.integers(len(whole) - 12), workspace.store_content()
        damages = [whole[:at], whole[:at] + random.bytes(12) + whole[at + 12 :], whole[:at] + whole[at + 12 :]]
        workspace.write(damages[attempt % 3], source["path"])
        try:
            rows = workspace.observations()
        except NightcastError:
            refused += 1
            assert workspace.store_content() == before
        else:  # text that is still valid may differ in the rows that were hit
            assert len(set(rows) - set(table.rows())) <= 2
    assert refused


def test_a_mistake_in_a_wide_table_is_named_by_its_row_and_header(workspace):
    workspace.configure({"wide": "date"})
    workspace.write("shop,2024-01-01,2024-01-02,Total\na,1,2,\nb,3,4,7\n")
    with pytest.raises(NightcastError, match=r"row 3, column 'Total': .*under `ignore`"):
        workspace.ingest()


def test_a_mark_for_missing_values_is_matched_with_or_without_decimals(workspace):
    workspace.configure({"missing": "-200"})
    workspace.write("shop;date;sales\na;2024-01-01;-200\na;2024-01-02;-200,0\na;2024-01-03;-2000\na;2024-01-04;2,5\n")
    assert [sales for _, _, sales in workspace.observations()] == [None, None, -2000, 2.5]


def test_a_total_is_passed_over_only_when_declared_and_the_run_says_so(workspace, caplog):
    workspace.write("shop,date,sales\na,2024-01-01,1\n,,1\n".replace(",,", "all,,"))
    with pytest.raises(NightcastError, match=r"row 3.*`footer: true`"):
        workspace.ingest()
    workspace.configure({"footer": True})
    with caplog.at_level("INFO", "nightcast"):
        assert len(workspace.observations()) == 1
    assert "Passed over 1 row at the foot of sales.csv" in caplog.text


def test_two_sheets_with_the_columns_need_a_choice(workspace):
    import xlsxwriter

    with xlsxwriter.Workbook(workspace.folder / "sales.xlsx") as book:
        for year in ("2023", "2024"):
            sheet = book.add_worksheet(year)
            sheet.write_row(0, 0, ["shop", "date", "sales"])
            sheet.write_row(1, 0, [7, f"{year}-01-01", 1e-12])
    workspace.configure({"path": "sales.xlsx"})
    with pytest.raises(NightcastError, match=r"'2023' and '2024' could both be meant.*`sheet`"):
        workspace.ingest()
    workspace.configure({"path": "sales.xlsx", "sheet": "2024"})
    assert [(shop, time.year, sales) for shop, time, sales in workspace.observations()] == [("7", 2024, 1e-12)]
