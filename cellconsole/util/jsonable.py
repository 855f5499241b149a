"""Results as `--json` prints them."""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

# The metadata of a field that the JSON leaves out.
NOT_IN_JSON = {"json": False}


def as_plain(value: Any) -> Any:
    """A value with each dataclass in it turned into a dict."""
    if is_dataclass(value):
        kept = (field.name for field in fields(value) if field.metadata.get("json", True))
        return {name: as_plain(getattr(value, name)) for name in kept}
    if isinstance(value, dict):
        return {key: as_plain(part) for key, part in value.items()}
    return list(map(as_plain, value)) if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class Jsonable:
    """A result that a command can print as JSON."""

    def to_dict(self) -> dict[str, Any]:
        """Only dicts, lists, text, numbers, booleans and None."""
        plain: dict[str, Any] = json.loads(json.dumps(self._shape(), allow_nan=False))
        return plain

    def _shape(self) -> dict[str, Any]:
        shape: dict[str, Any] = as_plain(self)
        return shape
