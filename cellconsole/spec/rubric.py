"""The rubric: Markdown for people, with optional front matter that gives the questions."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictInt, model_validator

from cellconsole.spec.model import KeyProblem, Model, Name, Named
from cellconsole.spec.typed import Typed
from cellconsole.spec.yamlfile import Document, Source
from cellconsole.util.errors import InputError

MAX_MILESTONES = 30

Severity = Literal["minor", "major", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_FRONT_MATTER = re.compile(r"\A(\s*---[ \t]*\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


class FailureMode(Named):
    severity: Severity = "minor"


class Questions(Model):
    """What a rubric asks of a trial. Failure modes and questions are few enough for one digit key each."""

    version: str | StrictInt | None = None
    milestones: Annotated[tuple[Name, ...], Field(max_length=MAX_MILESTONES)] = ()
    failure_modes: Annotated[tuple[FailureMode, ...], Field(max_length=9)] = ()
    questions: Annotated[tuple[Name, ...], Field(max_length=9)] = ()

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(written.get("version"), Typed):
            return written | {"version": str(written["version"])}
        return {} if written is None else written

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        modes = tuple(mode.name for mode in self.failure_modes)
        lists = {"milestones": self.milestones, "failure_modes": modes, "questions": self.questions}
        for key, names in lists.items():
            if len(set(names)) < len(names):
                raise KeyProblem("lists one entry twice. Make each differ.", key)
        return self

    def severity(self, failure_mode: str | None) -> Severity | None:
        return next((mode.severity for mode in self.failure_modes if mode.name == failure_mode), None)


@dataclass(frozen=True)
class Rubric:
    """With no rubric written, `text` is None and the only question is success."""

    text: str | None = None
    asks: Questions = field(default_factory=Questions)


def read_rubric(source: Source) -> Rubric:
    text = source.text.replace("\r\n", "\n")
    if found := _FRONT_MATTER.match(text):
        return Rubric(text[found.end() :].strip(), Document.parse(source, found[1]).validate(Questions))
    if text.lstrip().startswith("---"):
        raise InputError(f"{source.path}:1: the front matter never ends. Close it with a line of '---'.")
    return Rubric(text.strip())
