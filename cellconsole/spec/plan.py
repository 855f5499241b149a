"""A protocol together with the rubric that it names."""

from dataclasses import dataclass
from pathlib import Path

from cellconsole.errors import InputError
from cellconsole.spec.mixups import refuse_folder, refuse_other_kind
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.rubric import Rubric, read_rubric
from cellconsole.spec.yamlfile import Document, Source

PROTOCOL_FILE = "protocol.yaml"
RUBRIC_FILE = "rubric.md"


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    rubric: Rubric
    files: dict[str, bytes]  # The exact bytes to freeze, by their names under `frozen/`.


def load_plan(path: Path, *, frozen: bool = False) -> Plan:
    """A frozen protocol's rubric lies beside it under a fixed name, whatever the protocol calls it."""
    refuse_folder(path, "protocol")
    source = Source.read(path)
    document = Document.parse(source)
    refuse_other_kind(document, "protocol")
    protocol = document.validate(Protocol)
    files = {PROTOCOL_FILE: source.content}
    rubric = Rubric()
    if protocol.scoring.rubric is not None:
        try:
            rubric_source = Source.read(path.parent / (RUBRIC_FILE if frozen else protocol.scoring.rubric))
        except InputError as error:
            raise document.error(f"{error} It is relative to the protocol.", "scoring", "rubric") from error
        rubric = read_rubric(rubric_source)
        files[RUBRIC_FILE] = rubric_source.content
    if protocol.endpoint == "milestones" and not rubric.asks.milestones:
        raise document.error("needs a rubric whose front matter lists milestones. Add one.", "endpoint")
    return Plan(protocol, rubric, files)
