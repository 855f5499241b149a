"""Reading a YAML file into a model, with errors that give the file, the line and the remedy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from cellconsole.spec.model import KeyProblem, StrayKey, plain_key
from cellconsole.spec.yamlnodes import MAX_BYTES, compose
from cellconsole.util.decoding import decode
from cellconsole.util.errors import InputError

_MOST_ERRORS = 10

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Source:
    """A file's bytes, read once, so that what is frozen is what was validated."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{path}: cannot read this file ({cause}). Check the path.") from error
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 MB. Check that it is the right file.")
        return cls(path, content)

    @property
    def text(self) -> str:
        return decode(self.path, self.content, "utf-8", "Save the file as UTF-8.")


@dataclass(frozen=True)
class Document:
    """Parsed YAML that remembers the line of every key."""

    path: Path
    data: Any
    root: Node
    below: tuple[str, ...] = ()  # Where in the file `data` lies.

    @classmethod
    def parse(cls, source: Source, text: str | None = None) -> "Document":
        """Parse the file, or `text` where only a part is YAML."""
        yaml = YAML(typ="safe", pure=True)
        try:
            root = compose(source.path, source.text if text is None else text, yaml)
            if root is None:
                raise InputError(f"{source.path}:1: the file is empty. Write its keys, one to a line.")
            return cls(source.path, yaml.constructor.construct_document(root), root)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise InputError(
                f"{source.path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}. "
                "Check the indentation (spaces, not tabs), quotes and brackets here and just above. "
                "A value that begins or ends with a colon needs quotes."
            ) from error
        except RecursionError as error:
            raise InputError(f"{source.path}: nested too deeply, or an alias contains itself.") from error
        except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
            # ruamel.yaml lets plain errors escape from odd scalars, such as the date 2026-13-45.
            raise InputError(f"{source.path}: not valid YAML: {error}. Put odd values in quotes.") from error

    def validate(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as failure:
            # Some are described alike, so more are taken than are shown.
            problems = dict.fromkeys(map(self._describe, _causes(failure.errors())[: 3 * _MOST_ERRORS]))
            raise InputError("\n".join(list(problems)[:_MOST_ERRORS])) from None

    def part(self, model: type[M], *path: str) -> M:
        """Validate the mapping under these keys, which may be left out."""
        data = self.data
        for step in path:
            data = next((value for key, value in data.items() if plain_key(key) == step), None) or {}
        return replace(self, data=data, below=path).validate(model)

    def error(self, message: str, *path: str | int) -> InputError:
        """An error at a key, for checks that need more than this one file."""
        return InputError(self._at(path, message))

    def _describe(self, error: ErrorDetails) -> str:
        cause = error.get("ctx", {}).get("error")
        below = cause.path if isinstance(cause, KeyProblem) else ()
        return self._at((*self.below, *error["loc"], *below), str(cause) if cause else _remedy(error))

    def _at(self, path: Sequence[str | int], message: str) -> str:
        node, line, found = self.root, self.root.start_mark.line, []
        for step in path:
            # Steps that the file lacks are missing keys, or pydantic's names for a union's members.
            if entry := _child(node, step):
                line, node = entry[0].start_mark.line, entry[1]
                found.append(f"[{step + 1}]" if isinstance(step, int) else f".{step.strip()}")
        where = "".join(found).lstrip(".")
        return f"{self.path}:{line + 1}: {where + ': ' if where else ''}{message}"


def load(source: Source, model: type[M]) -> M:
    return Document.parse(source).validate(model)


def _causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Unknown keys first. What only follows from another mistake is dropped."""
    parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    meant = {(*e["loc"][:-1], e["input"].meant) for e in errors if isinstance(e["input"], StrayKey)}
    causes = [
        error
        for error in errors
        if not (error["type"] == "too_short" and error["loc"] in parents)
        and not (error["type"] == "missing" and error["loc"] in meant)
    ]
    return sorted(causes, key=lambda error: not isinstance(error["input"], StrayKey))


def _child(node: Node, step: str | int) -> tuple[Node, Node] | None:
    if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    if not isinstance(node, MappingNode):
        return None
    entries = {plain_key(key.value): (key, value) for key, value in node.value}
    if plain_key(step) not in entries and "acceptance" in entries:
        return _child(entries["acceptance"][1], step)  # A protocol's pasted clause holds top-level keys.
    return entries.get(plain_key(step))


def _remedy(error: ErrorDetails) -> str:
    kind, given, limits = error["type"], error["input"], error.get("ctx", {})
    if isinstance(given, StrayKey):
        return given.message
    if kind == "float_parsing" and (share := re.fullmatch(r"(\d{1,3}(\.\d+)?) ?%", str(given))):
        return f"must be a number, not {given!r}. Write {float(share[1]) / 100:g}."
    if kind == "missing":
        return f"the key '{error['loc'][-1]}' is missing. Add it."
    if given is None:
        return "the value is empty. Give one, or remove the key."
    if kind in ("model_type", "dict_type"):
        return "expected keys with values, such as 'name: value'."
    if kind in ("tuple_type", "list_type", "frozen_set_type"):
        return "expected a list. Write [first, second], or one '- item' to a line."
    if kind in ("too_long", "too_short"):
        bound = (
            f"at most {limits['max_length']}" if kind == "too_long" else f"at least {limits['min_length']}"
        )
        return f"this list has {limits['actual_length']} entries. Give {bound}."
    if kind == "string_type" and not isinstance(given, dict | list):
        return "expected text. Put the value in quotes."
    shown = "" if isinstance(given, dict | list) else f", not {str(given)[:60]!r}"
    return f"{error['msg'].replace('Input should', 'must').split(', unable to')[0]}{shown}."
