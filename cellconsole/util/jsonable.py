"""Results as `--json` prints them."""

import json
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Jsonable:
    def to_dict(self) -> dict[str, Any]:
        """Only dicts, lists, text, numbers, booleans and None."""
        plain: dict[str, Any] = json.loads(json.dumps(self._shape(), allow_nan=False))
        return plain

    def _shape(self) -> dict[str, Any]:
        return asdict(self)
