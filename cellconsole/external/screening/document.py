"""What `screen` found, as a document."""

from collections.abc import Iterator
from dataclasses import replace

from cellconsole.external.recorded.document import readings_section
from cellconsole.external.screening import wording as screening
from cellconsole.external.screening.results import Screened
from cellconsole.results.exploratory_sections import exploratory_section
from cellconsole.results.policy_sections import policies_section
from cellconsole.util.document import Document, Heading, Part, Section, paragraphs, sections


def screen_document(found: Screened) -> Document:
    return Document(
        sections(
            Section(f"Screen of {found.name}", paragraphs(found.verdict), style="boxed"),
            Section("Real success rate", list(_real(found))),
            Section("Candidates that do not go on", paragraphs(screening.others(found))),
            replace(policies_section(found), title="Success in simulation"),
            exploratory_section(found.exploratory),
            readings_section(found),
        )
    )


def _real(found: Screened) -> Iterator[Part]:
    for policy in found.powered:
        heading, *lines = screening.real_rate(policy)
        yield Heading(heading)
        yield from paragraphs(lines)
    yield from paragraphs(screening.real_notes(found))
