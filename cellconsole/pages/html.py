"""A document as one HTML file that needs nothing else, and that prints."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from cellconsole.pages import chart
from cellconsole.util.document import Document
from cellconsole.util.text import inert

_LONGEST_WORD = 16


def as_html(document: Document) -> str:
    return _templates().get_template("document.html").render(document=document)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("cellconsole.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
    )
    templates.globals["chart"] = chart
    templates.filters["kind"] = lambda part: type(part).__name__
    templates.filters["breaking"] = _breaking
    return templates


def _breaking(text: str) -> str:
    """The class of a table's entry that has a word too long to keep whole.

    Other entries break only at spaces.
    """
    return " long" if any(len(word) > _LONGEST_WORD for word in text.split()) else ""


def _shown(value: object) -> object:
    """Escaping stops markup, but not the marks that reverse the text around them."""
    return "\n".join(map(inert, value.splitlines())) if type(value) is str else value
