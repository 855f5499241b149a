"""A document as Markdown, for a pipeline's summary."""

from typing import assert_never

from cellconsole.util.document import (
    Claim,
    Document,
    Facts,
    Group,
    Heading,
    IntervalChart,
    LineChart,
    Link,
    Mark,
    Paragraph,
    Part,
    Points,
    Signatures,
    Table,
    Verbatim,
)
from cellconsole.util.text import inert

_MARKS: dict[Mark, str] = {"none": "", "passed": "✅ ", "failed": "❌ ", "caution": "⚠️ ", "accepted": "✍️ "}


def as_markdown(document: Document) -> str:
    blocks = []
    for section in document.sections:
        blocks += [f"### {_escaped(section.title)}", *filter(None, map(_block, section.parts))]
    return "\n\n".join(blocks) + "\n"


def _block(part: Part) -> str:
    match part:
        case Claim():
            return f"**{_escaped(part.text)}** {_escaped(part.grounds)} {_escaped(part.caveat)}".rstrip()
        case Paragraph():
            return _escaped(part.text)
        case Heading():
            return f"#### {_escaped(part.text)}"
        case Points():
            return "\n".join(f"- {_MARKS[point.mark]}{_escaped(point.text)}" for point in part.items)
        case Facts():
            return "\n".join(f"- {_escaped(label)}: {_escaped(text)}" for label, text in part.rows)
        case Table():
            return _table(part)
        case IntervalChart():
            return _table(part.as_table())
        case Verbatim():
            return "\n".join(f"    {inert(line)}" for line in part.text.splitlines())
        case Link():
            return f"[{_escaped(part.text)}](<{part.address}>)"
        case LineChart() | Signatures():
            return ""
        case _:
            assert_never(part)


def _table(table: Table) -> str:
    blank = [""] * len(table.align)
    grid = [
        list(map(_escaped, table.head or blank)),
        ["---:" if side == "r" else "---" for side in table.align],
        *(
            [f"**{_escaped(row.label)}**", *blank[1:]]
            if isinstance(row, Group)
            else [_escaped(str(entry)) for entry in row]
            for row in table.rows
        ),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in grid)


def _escaped(text: str) -> str:
    """As entities, so that a name makes no markup, link or mention."""
    return "".join(
        f"&#{ord(character)};" if character in "\\`*[]<>|&@#~!$" else "\\_" if character == "_" else character
        for character in inert(text)
    )
