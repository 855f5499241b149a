"""Writing a report: one HTML file that needs nothing else, or the same as JSON."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cellconsole.external.recorded import wording as recorded
from cellconsole.pages.history import History
from cellconsole.pages.report import chart
from cellconsole.pages.report.content import Report, results_report
from cellconsole.results.verdict import caveats
from cellconsole.session.schedule import describe
from cellconsole.study.shapes import Results
from cellconsole.study.wording import figures, grading, verdicts
from cellconsole.util import text
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output

# How a finding begins, where it does not begin with a policy's name.
_FINDINGS = (verdicts.NO_DIFFERENCE, "Pooled over ")


def write_results_report(results: Results, out: Path, notes: Sequence[str] = ()) -> None:
    """For results with no session behind them. A few notes stand under the verdict, and many last."""
    write_report(replace(results_report(results), notes=list(notes)), out)


def write_report(report: Report, out: Path, review: str | None = None) -> None:
    """JSON if `out` ends in .json, otherwise HTML. `review` is the address of a review page to link to."""
    if out.suffix.lower() not in ("", ".html", ".htm", ".json"):
        raise InputError(
            f"{out}: a report is HTML or JSON. Name another file, ending in .html or .json. "
            "For a PDF, open the HTML report in a browser and print it."
        )
    if out.suffix.lower() == ".json":
        content = json.dumps(report.as_json(), indent=2, allow_nan=False) + "\n"
    else:
        content = page(report, review)
    write_output(out, content)


def write_history(history: History, out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{out}: the history is written as HTML. Name a file that ends in .html, or use --json."
        )
    write_output(out, _pages().get_template("history.html").render(history=history))


def page(report: Report, review: str | None = None) -> str:
    names = tuple(f"{policy.name} " for policy in report.results.policies) if report.results else ()
    return (
        _pages()
        .get_template("report.html")
        .render(report=report, review=review, openings=(*names, *_FINDINGS))
    )


@cache
def _pages() -> Environment:
    pages = Environment(
        loader=PackageLoader("cellconsole.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
    )
    pages.globals |= {
        "verdicts": verdicts,
        "caveats": caveats,
        "figures": figures,
        "grading_wording": grading,
        "recorded": recorded,
        "chart": chart,
        "count": text.count,
        "zip": zip,
    }
    pages.filters |= {
        "percent": text.percent,
        "spoken": text.spoken,
        "describe": describe,
        "sort_by_size": lambda groups: sorted(groups, key=lambda group: len(group.list)),
        "points": figures.points,
        "number": "{:,}".format,
        "share": lambda share: f"{share * 100:g}%",
        "total": lambda counts: sum(counts.values()),
    }
    return pages


def _shown(value: object) -> object:
    """Escaping stops markup, but not the marks that reverse the text around them."""
    return "\n".join(map(text.inert, value.splitlines())) if type(value) is str else value
