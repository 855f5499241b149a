"""From YAML text to ruamel.yaml's nodes, giving up as soon as a limit is passed.

ruamel.yaml's own parser is written in Python, and takes seconds over a large protocol. So libyaml, where
PyYAML provides it, reads the syntax first. Whatever it rejects goes to ruamel.yaml, which knows YAML 1.2 and
words the error. Either way, ruamel.yaml decides what each value means.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import ComposerError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cellconsole.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 30_000
_DEEPEST = 40
# A directive may name another version of YAML, and the two parsers differ on Unicode's line breaks.
_READ_DIFFERENTLY = re.compile(r"[\r\n]%YAML|[\x85\u2028\u2029]")
_KINDS = {"ScalarEvent": ScalarNode, "SequenceStartEvent": SequenceNode, "MappingStartEvent": MappingNode}


def compose(path: Path, text: str, yaml: YAML) -> Node | None:
    """The only document's root, or None if there is none. Too deep a nest raises RecursionError."""
    if not _READ_DIFFERENTLY.search(f"\n{text}"):
        with suppress(ImportError):
            parser, failure = import_module("yaml.cyaml").CParser(text), import_module("yaml").YAMLError
            try:
                return _Composer(path, iter(parser.get_event, None), yaml).root()
            except failure as error:
                if "nesting depth" in str(error):  # ruamel.yaml would take a second to agree.
                    raise RecursionError from error
    return _Composer(path, yaml.parse(text), yaml).root()


class _Composer:
    """The two parsers' events have the same names and fields."""

    def __init__(self, path: Path, events: Iterator[Any], yaml: YAML) -> None:
        self._path, self._events, self._resolve = path, events, cache(yaml.resolver.resolve)
        self._anchors: dict[str, tuple[Node, int] | None] = {}  # With its size. None while it is open.
        self._values = self._size = 0

    def root(self) -> Node | None:
        root = None
        for event in self._events:
            if type(event).__name__ == "DocumentStartEvent":
                if root is not None:
                    raise ComposerError(None, None, "found a second document", event.start_mark)
                root = self._node(next(self._events), 0)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        if depth > _DEEPEST:
            raise RecursionError
        if (kind := _KINDS.get(type(event).__name__)) is None:
            return self._alias(event)
        before = self._size
        if event.anchor:
            self._anchors[event.anchor] = None
        value = _joined(event.value) if kind is ScalarNode else None
        self._count(event, len(value or "") + 1)
        tag = self._resolve(kind, value, event.implicit) if event.tag in (None, "!") else event.tag
        content = self._children(kind is MappingNode, depth + 1) if value is None else value
        node: Node = kind(tag, content, event.start_mark, event.end_mark)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - before
        return node

    def _children(self, paired: bool, depth: int) -> list[Any]:
        nodes = []
        while not type(event := next(self._events)).__name__.endswith("EndEvent"):
            nodes.append(self._node(event, depth))
        return list(zip(nodes[::2], nodes[1::2], strict=True)) if paired else nodes

    def _alias(self, event: Any) -> Node:
        if event.anchor not in self._anchors:
            raise ComposerError(None, None, f"found undefined alias {event.anchor!r}", event.start_mark)
        if (found := self._anchors[event.anchor]) is None:
            raise RecursionError
        self._count(event, found[1])
        return found[0]

    def _count(self, event: Any, size: int) -> None:
        self._values += 1
        self._size += size
        if self._values > MAX_VALUES:
            raise InputError(
                f"{self._path}:{event.start_mark.line + 1}: over the limit of {MAX_VALUES:,} keys and "
                "values. Shorten the longest lists. Start states can be given as ranges."
            )
        if self._size > MAX_BYTES:
            raise InputError(f"{self._path}: with its aliases expanded, over the limit of 1 MB.")


def _joined(text: str) -> str:
    """JSON escapes an emoji as two halves. Half of one raises, since no file could hold it."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
