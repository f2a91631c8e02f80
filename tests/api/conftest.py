import pytest
from browser import new_page


@pytest.fixture(scope="module")
def phone():
    with new_page(390, 800, has_touch=True) as page:
        yield page


@pytest.fixture
def show(phone):
    errors = []
    phone.on("pageerror", errors.append)

    def show(workspace):
        path = workspace.folder / "report.html"
        if phone.url != (address := path.resolve().as_uri()):
            phone.goto(address)
        elif phone.evaluate("element('search').value || element('variable').selectedIndex"):
            phone.evaluate("element('search').value = ''; element('variable').selectedIndex = 0; showTarget()")
        return phone

    yield show
    assert errors == []
