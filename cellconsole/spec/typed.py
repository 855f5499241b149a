"""Numbers from YAML that remember how they were typed, since 4.10 and 00417 may be names.

A field that holds a number gets a plain one. Only a condition, which is both a label and a value for a
driver, keeps one of these.
"""

from typing import Any, Self

from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter

TAG = "tag:yaml.org,2002:"


class Typed:
    """A number that prints as it was typed, where Python would print it otherwise."""

    text: str

    def typed_as(self, text: str) -> Self:
        self.text = text
        return self

    def __repr__(self) -> str:
        return self.text

    __str__ = __repr__


class TypedInt(Typed, int):
    pass


class TypedFloat(Typed, float):
    pass


def plain(value: Any) -> Any:
    """The value without the memory of how it was typed."""
    return (
        int(value)
        if isinstance(value, TypedInt)
        else float(value)
        if isinstance(value, TypedFloat)
        else value
    )


class TypedConstructor(SafeConstructor):
    """Builds values from nodes. A date stays text, since no key takes one."""

    def _number(self, node: ScalarNode) -> int | float:
        if node.tag == f"{TAG}int":
            whole: int = self.construct_yaml_int(node)
            return whole if str(whole) == node.value else TypedInt(whole).typed_as(node.value)
        number: float = self.construct_yaml_float(node)
        return number if str(number) == node.value else TypedFloat(number).typed_as(node.value)


TypedConstructor.add_constructor(f"{TAG}timestamp", SafeConstructor.construct_yaml_str)
for _name, _kind in (("int", TypedInt), ("float", TypedFloat)):
    TypedConstructor.add_constructor(TAG + _name, TypedConstructor._number)
    # A file that is written anew from its values has them as they were typed.
    SafeRepresenter.add_representer(
        _kind, lambda writer, value, tag=TAG + _name: writer.represent_scalar(tag, value.text)
    )
