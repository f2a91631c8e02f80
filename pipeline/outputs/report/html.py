"""Putting the page, its charting library and its data into one file."""

from importlib.resources import files
from string import Template

from plotly.offline import get_plotlyjs
from pydantic_core import to_json

from .content import Content

PARTS = ("page.html", "page.css", "words.js", "charts.js", "search.js", "planning.js", "page.js")


def render(content: Content) -> str:
    """Fill in the page. Users' text is only in the data, where no `<` is left to end its element."""
    folder = files(__package__)
    page, style, *scripts = (folder.joinpath(name).read_text("utf-8") for name in PARTS)
    data = to_json(content, inf_nan_mode="null").decode().replace("<", "\\u003c")
    return Template(page).substitute(style=style, library=get_plotlyjs(), data=data, script="\n".join(scripts))
