"""Reading a YAML file into a model, with errors that give the file, the line and the remedy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cellconsole.spec.model import KeyProblem, StrayKey, plain_key
from cellconsole.spec.typed import TAG, TypedConstructor
from cellconsole.spec.yamlnodes import MAX_BYTES, compose
from cellconsole.util.decoding import decode
from cellconsole.util.errors import InputError

_MOST_ERRORS = 10
_WHOLE = re.compile(r"\s*[+-]?[0-9]{1,18}\s*")
# In an indent, or after an entry's dash or a key's colon. Text that is pasted from a document often has one.
_NO_BREAK_SPACE = re.compile(r"^ *+(- ++)*+(-|[\w-]++:|[^{\n]*+\{[^}\n]*:)?[\xa0\u202f]", re.MULTILINE)

Entries = dict[str, tuple[Node, Node]]  # A mapping's keys and values, by the keys' plain forms.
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

    def refuse_no_break_space(self) -> None:
        """YAML takes one for a letter, so a key and its value become one word."""
        if found := _NO_BREAK_SPACE.search(text := self.text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(
                f"{self.path}:{line}: this line has a no-break space, which looks like a space but is none. "
                "Type its spaces again."
            )


@dataclass(frozen=True)
class Document:
    """Parsed YAML that remembers the line of every key."""

    path: Path
    data: Any
    root: Node
    below: tuple[str, ...] = ()  # Where in the file the part lies that is validated.

    @classmethod
    def parse(cls, source: Source, text: str | None = None) -> "Document":
        """Parse the file, or `text` where only a part is YAML."""
        try:
            root = compose(source.path, source.text if text is None else text, _yaml())
            if root is None:
                raise InputError(f"{source.path}:1: the file is empty. Write its keys, one to a line.")
            return cls(source.path, _values(root), root)
        except MarkedYAMLError as error:
            source.refuse_no_break_space()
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
        """YAML guesses a value's type from its look, but the model decides.

        Where it wants text, a value such as 4.10 or true is the text that was typed. Where it wants a whole
        number, "20" in quotes is one.
        """
        retyped: set[int] = set()  # Each value changes once at most.
        while True:
            try:
                return model.model_validate(_below(_values(self.root), self.below))
            except ValidationError as failure:
                errors = failure.errors()
            before, entries = len(retyped), cache(_entries)
            for error in errors:
                node = self.root
                for step in (*self.below, *error["loc"]):
                    node = entry[1] if (entry := _child(node, step, entries)) else node
                if isinstance(node, ScalarNode) and id(node) not in retyped and _retype(node, error):
                    retyped.add(id(node))
            if len(retyped) == before:
                # Some are described alike, so more are taken than are shown.
                problems = dict.fromkeys(map(self._describe, _causes(errors)[: 3 * _MOST_ERRORS]))
                raise InputError("\n".join(list(problems)[:_MOST_ERRORS]))

    def part(self, model: type[M], *path: str) -> M:
        """Validate the mapping under these keys, which may be left out."""
        return replace(self, below=path).validate(model)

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


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = TypedConstructor
    return yaml


def _values(root: Node) -> Any:
    return _yaml().constructor.construct_document(root)


def _below(data: Any, path: Sequence[str]) -> Any:
    for step in path:
        data = next((value for key, value in data.items() if plain_key(key) == step), None) or {}
    return data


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


def _retype(node: ScalarNode, error: ErrorDetails) -> bool:
    """Give the value the type that this error asks for, if it can have it."""
    kind, is_text = error["type"], node.tag == f"{TAG}str"
    if "[key]" in error["loc"]:
        return False
    if kind == "int_type" and is_text and _WHOLE.fullmatch(node.value):
        node.tag, node.value = f"{TAG}int", node.value.strip()
        return True
    if kind not in ("string_type", "model_type") or is_text:
        return False
    # A word for nothing is text only in a list of texts, such as [--device, null].
    in_list = kind == "string_type" and isinstance(error["loc"][-1], int)
    if node.tag == f"{TAG}null" and not (node.value and in_list):
        return False
    node.tag = f"{TAG}str"
    return True


def _entries(node: MappingNode) -> Entries:
    return {plain_key(key.value): (key, value) for key, value in node.value}


def _child(
    node: Node, step: str | int, entries_of: Callable[[MappingNode], Entries] = _entries
) -> tuple[Node, Node] | None:
    if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    if not isinstance(node, MappingNode):
        return None
    entries = entries_of(node)
    if plain_key(step) not in entries and "acceptance" in entries:
        # A protocol's pasted clause holds top-level keys.
        return _child(entries["acceptance"][1], step, entries_of)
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
