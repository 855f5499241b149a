"""From YAML text to nodes, giving up as soon as a limit is passed."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.composer import ComposerError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import Reader

from cellconsole.util.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 30_000
_DEEPEST = 40
# JSON escapes an emoji as two halves, which ruamel.yaml does not join.
_HALVES = re.compile(r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# A tab, unless it indents a key or an entry; and the directive that would make `no` a boolean again.
_HIDDEN = re.compile(r"(^[ \t]++(?=-\s|.*:\s))|\t|^%(?=YAML)", re.MULTILINE)
_KINDS: dict[type, Any] = {
    events.ScalarEvent: ScalarNode,
    events.SequenceStartEvent: SequenceNode,
    events.MappingStartEvent: MappingNode,
}


def compose(path: Path, text: str, yaml: YAML) -> Node | None:
    """The only document's root, or None if there is none. Too deep a nest raises RecursionError."""
    return _Composer(path, _HALVES.sub(lambda found: json.loads(f'"{found[0]}"'), text), yaml).root()


class _TabReader(Reader):
    """A reader that shows the scanner a space for a tab. YAML allows either there, and ruamel.yaml does not.

    The text of values is taken through `prefix`, so it keeps its tabs.
    """

    def __init__(self, text: str, loader: YAML) -> None:
        super().__init__(text, loader)
        self._shown = _HIDDEN.sub(lambda found: found[1] or ("#" if found[0] == "%" else " "), text) + "\0"

    def peek(self, index: int = 0) -> str:
        return self._shown[self.pointer + index]


class _Composer:
    def __init__(self, path: Path, text: str, yaml: YAML) -> None:
        self._path, self._resolve = path, cache(yaml.resolver.resolve)
        yaml.Reader = lambda *_, **__: _TabReader(text, yaml)
        self._events: Any = yaml.parse(text)
        self._anchors: dict[str, tuple[Node, int] | None] = {}  # With its size. None while it is open.
        self._values = self._size = 0

    def root(self) -> Node | None:
        root = None
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                if root is not None:
                    raise ComposerError(None, None, "found a second document", event.start_mark)
                root = self._node(next(self._events), 0)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        if depth > _DEEPEST:
            raise RecursionError
        if (kind := _KINDS.get(type(event))) is None:
            return self._alias(event)
        before = self._size
        if event.anchor:
            self._anchors[event.anchor] = None
        value = event.value if kind is ScalarNode else None
        if value and not value.isascii():  # JSON escapes an emoji as two halves. One alone is a ValueError.
            value = value.encode("utf-16", "surrogatepass").decode("utf-16")
        self._count(event, len(value or "") + 1)
        tag = self._resolve(kind, value, event.implicit) if event.tag in (None, "!") else event.tag
        content = self._children(kind is MappingNode, depth + 1) if value is None else value
        node: Node = kind(tag, content, event.start_mark, event.end_mark)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - before
        return node

    def _children(self, paired: bool, depth: int) -> list[Any]:
        nodes = []
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            nodes.append(self._node(event, depth))
        return list(zip(nodes[::2], nodes[1::2], strict=True)) if paired else nodes

    def _alias(self, event: Any) -> Node:
        if event.anchor not in self._anchors:
            raise ComposerError(None, None, f"found undefined alias {event.anchor!r}", event.start_mark)
        if (found := self._anchors[event.anchor]) is None:
            raise RecursionError
        self._count(event, found[1])
        # One value may be a number in one place and text in another.
        node = found[0]
        return (
            ScalarNode(node.tag, node.value, node.start_mark, node.end_mark)
            if isinstance(node, ScalarNode)
            else node
        )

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
