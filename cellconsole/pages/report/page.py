"""Writing a report: one HTML file that needs nothing else, or the same as JSON."""

import json
from dataclasses import replace
from pathlib import Path

from cellconsole.pages.html import as_html
from cellconsole.pages.report.content import Report, results_report
from cellconsole.pages.report.document import report_document
from cellconsole.study.shapes import Results
from cellconsole.util.document import Claim, Document, Paragraph
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output


def write_results_report(results: Results, document: Document, out: Path) -> None:
    """For results with no study behind them. `document` is what their command prints."""
    parts = (part for section in document.sections if section.style != "boxed" for part in section.parts)
    notes = [str(part) for part in parts if isinstance(part, Claim | Paragraph)]
    write_report(replace(results_report(results), notes=notes, document=document), out)


def write_report(report: Report, out: Path, review: str | None = None) -> None:
    """JSON if `out` ends in .json, otherwise HTML. `review` is the address of a review page to link to."""
    if out.suffix.lower() not in ("", ".html", ".htm", ".json"):
        raise InputError(
            f"{out}: a report is HTML or JSON. Name another file, ending in .html or .json. "
            "For a PDF, open the HTML report in a browser and print it."
        )
    if out.suffix.lower() == ".json":
        write_output(out, json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n")
    else:
        write_output(out, page(report, review))


def page(report: Report, review: str | None = None) -> str:
    return as_html(report_document(report, review))
