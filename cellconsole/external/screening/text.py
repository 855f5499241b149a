"""What `screen` found, as plain text and as the notes of a report."""

from collections.abc import Iterator

from cellconsole.external.recorded.text import rates, readings
from cellconsole.external.screening import wording as screening
from cellconsole.external.screening.results import Screened
from cellconsole.results.text import exploratory_paragraphs
from cellconsole.util.plain_text import sectioned


def screen_lines(found: Screened, width: int) -> list[str]:
    sections = {
        f"Screen of {found.name}": iter(found.verdict),
        "Real success rate": _real(found),
        "Candidates that do not go on": screening.others(found),
        "Success in simulation": rates(found),
        "Exploratory": exploratory_paragraphs(found.exploratory),
        "How it was read": readings(found),
    }
    return sectioned(sections, width)


def report_notes(found: Screened) -> list[str]:
    return [line.strip() for line in (*_real(found), *screening.others(found), *readings(found))]


def _real(found: Screened) -> Iterator[str]:
    for each in found.powered:
        heading, *lines = screening.real_rate(each)
        yield heading
        yield from (f"  {line}" for line in lines)
    yield from screening.real_notes(found)
