"""A protocol together with the rubrics and the sheets of start states that it names."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from cellconsole.spec.layouts import LAYOUTS_FILE, frozen_layouts, with_layouts
from cellconsole.spec.mixups import refuse_folder, refuse_other_kind
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.redacted import redacted, without_arguments
from cellconsole.spec.rubric import Rubric, read_rubric
from cellconsole.spec.task import UnreadSheet
from cellconsole.spec.typed import plain
from cellconsole.spec.yamlfile import Document, Source
from cellconsole.util.errors import InputError
from cellconsole.util.passwords import redacting_errors

PROTOCOL_FILE = "protocol.yaml"
RUBRIC_FILE = "rubric.md"
VERSIONED_FILES = (PROTOCOL_FILE, LAYOUTS_FILE)  # Each amendment freezes these anew.
_FORGOT_TYPING = ("0.1.0", "0.2.0")


@dataclass(frozen=True)
class Plan:
    """A protocol as read from its files."""

    protocol: Protocol
    rubric: Rubric  # That of the tasks which have none of their own.
    files: dict[str, bytes]  # The bytes that were read, by their names under `frozen/`.
    task_rubrics: dict[str, Rubric] = field(default_factory=dict)
    folder: Path = field(default=Path(), compare=False)  # Where the protocol lay.
    photo_rows: dict[str, str] = field(default_factory=dict, compare=False)  # Where a sheet names each.

    def with_protocol_file(self, source: Source) -> "Plan":
        """The plan that this file gives, with the rubrics and start states that were read for this one."""
        return plan_from(source, lambda name, _: Source(Path(name), self.files[name]))

    def as_read_by(self, software: str) -> "Plan":
        """The first releases read a condition of 0.50 as 0.5. Their studies keep those labels."""
        if software not in _FORGOT_TYPING:
            return self
        conditions = tuple(
            {axis: plain(value) for axis, value in values.items()} for values in self.protocol.conditions
        )
        return replace(self, protocol=self.protocol.model_copy(update={"conditions": conditions}))

    def rubric_of(self, task: str) -> Rubric:
        return self.task_rubrics.get(task, self.rubric)

    def rubric_in(self, scenario: int) -> Rubric:
        return self.rubric_of(self.protocol.tasks[scenario % len(self.protocol.tasks)].name)


def rubric_file(task: str) -> str:
    """The name under which a task's own rubric is frozen."""
    return f"rubric-{zlib.crc32(task.encode()):08x}.md"


def load_plan(path: Path) -> Plan:
    refuse_folder(path, "protocol")
    source = Source.read(path)
    source.refuse_no_break_space()  # With one, `- start_state: perturbed` would be a valid name.
    return plan_from(source, lambda name, written: Source.read(written), read_sheets=True)


def without_passwords(plan: Plan) -> Plan:
    """The plan as it is frozen and shared, with no password and no command's arguments."""
    written = {name: Source(Path(name), content) for name, content in plan.files.items()}
    written[PROTOCOL_FILE] = without_arguments(written[PROTOCOL_FILE], plan.protocol.policies)
    sources = {name: redacted(source) for name, source in written.items()}
    if all(sources[name].content == content for name, content in plan.files.items()):
        return plan
    return replace(plan_from(sources[PROTOCOL_FILE], lambda name, _: sources[name]), folder=plan.folder)


@redacting_errors()
def plan_from(source: Source, file_at: Callable[[str, Path], Source], *, read_sheets: bool = False) -> Plan:
    """`file_at` is given a file's name under `frozen/`, and the path that the protocol names.

    With `read_sheets`, start states come from the spreadsheets, and otherwise from their frozen rows.
    """
    document = Document.parse(source)
    refuse_other_kind(document, "protocol")
    protocol = document.validate(Protocol)
    files, photo_rows = {PROTOCOL_FILE: source.content}, dict[str, str]()
    if any(isinstance(task.start_states, UnreadSheet) for task in protocol.tasks):
        if read_sheets:
            files[LAYOUTS_FILE], photo_rows = frozen_layouts(document, protocol)
        else:
            files[LAYOUTS_FILE] = file_at(LAYOUTS_FILE, source.path).content
        protocol = with_layouts(document, protocol, files[LAYOUTS_FILE])

    def read(name: str, written: str, *key: str | int) -> Rubric:
        try:
            rubric_source = file_at(name, source.path.parent / written)
        except InputError as error:
            raise document.error(f"{error} It is relative to the protocol.", *key, "rubric") from error
        files[name] = rubric_source.content
        return read_rubric(rubric_source)

    common = protocol.scoring.rubric
    rubric = Rubric() if common is None else read(RUBRIC_FILE, common, "scoring")
    own = {
        task.name: read(rubric_file(task.name), task.rubric, "tasks", index)
        for index, task in enumerate(protocol.tasks)
        if task.rubric is not None
    }
    plan = Plan(protocol, rubric, files, own, source.path.parent, photo_rows)
    if protocol.endpoint == "milestones" and not any(
        plan.rubric_of(t.name).asks.milestones for t in protocol.tasks
    ):
        raise document.error("needs a rubric whose front matter lists milestones. Add one.", "endpoint")
    return plan
