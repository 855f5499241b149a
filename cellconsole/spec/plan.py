"""A protocol together with the rubric that it names."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cellconsole.errors import InputError
from cellconsole.passwords import redacting_errors
from cellconsole.spec.mixups import refuse_folder, refuse_other_kind
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.redacted import redacted
from cellconsole.spec.rubric import Rubric, read_rubric
from cellconsole.spec.yamlfile import Document, Source

PROTOCOL_FILE = "protocol.yaml"
RUBRIC_FILE = "rubric.md"


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    rubric: Rubric
    files: dict[str, bytes]  # The bytes that were read, by their names under `frozen/`.


def load_plan(path: Path) -> Plan:
    refuse_folder(path, "protocol")
    return plan_from(Source.read(path), Source.read)


def without_passwords(plan: Plan) -> Plan:
    sources = {name: redacted(Source(Path(name), content)) for name, content in plan.files.items()}
    if all(sources[name].content == content for name, content in plan.files.items()):
        return plan
    return plan_from(sources[PROTOCOL_FILE], lambda _: sources[RUBRIC_FILE])


@redacting_errors()
def plan_from(source: Source, rubric_at: Callable[[Path], Source]) -> Plan:
    """`rubric_at` is given the path that the protocol names."""
    document = Document.parse(source)
    refuse_other_kind(document, "protocol")
    protocol = document.validate(Protocol)
    files = {PROTOCOL_FILE: source.content}
    rubric = Rubric()
    if protocol.scoring.rubric is not None:
        try:
            rubric_source = rubric_at(source.path.parent / protocol.scoring.rubric)
        except InputError as error:
            raise document.error(f"{error} It is relative to the protocol.", "scoring", "rubric") from error
        rubric = read_rubric(rubric_source)
        files[RUBRIC_FILE] = rubric_source.content
    if protocol.endpoint == "milestones" and not rubric.asks.milestones:
        raise document.error("needs a rubric whose front matter lists milestones. Add one.", "endpoint")
    return Plan(protocol, rubric, files)
