"""The base of every model that people write by hand."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

Proportion = Annotated[float, Field(gt=0, lt=1)]


class KeyProblem(ValueError):
    """Raised by a validator to point at a key or index below the value that it validates."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


def plain_key(key: object) -> str:
    """`Stopping Rule` and `stopping-rule` both mean `stopping_rule`."""
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


@dataclass(frozen=True)
class StrayKey:
    """Stands in for the value of a key that is refused, so that the file's other mistakes are found too."""

    message: str
    meant: str | None = None


def _closest(word: str, choices: list[str]) -> str | None:
    """A slip of the finger, then a long name cut short, then anything like it."""
    parts = word.split("_")
    longer = [
        each for each in choices if set(parts) <= set(each.split("_")) or each.startswith(f"{parts[-1]}_")
    ]
    found = get_close_matches(word, choices, 1, 0.8) or longer or get_close_matches(word, choices, 1, 0.5)
    return found[0] if found else None


def nearest(word: str, valid: Iterable[str]) -> str:
    choices = list(valid)
    close = _closest(word, choices)
    return f"Did you mean '{close}'?" if close else f"Choose from: {', '.join(choices)}."


def _choice(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


# For a Literal inside a list or mapping; a field that is itself a Literal needs no mark.
AnyCase = BeforeValidator(lambda value: plain_key(value) if isinstance(value, str) else value)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]


class Model(BaseModel):
    """Immutable, indifferent to the letter case of keys and choices, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Turn a shorthand into the full mapping. Models that have one override this."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any) -> Any:
        written = cls.expand(written)
        if not isinstance(written, dict):
            return written
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidy: dict[str, Any] = {}
        for original, value in written.items():
            key = plain_key(original)
            if key not in fields:
                tidy[str(original)] = StrayKey(
                    f"unknown key. {nearest(key, fields)}", _closest(key, list(fields))
                )
            elif key in tidy:  # The space makes it an extra key, which still leads to its line.
                tidy[str(original) if original != key else f"{key} "] = StrayKey(
                    "this key is given twice. Keep one."
                )
            else:
                tidy[key] = _choice(value) if get_origin(fields[key].annotation) is Literal else value
        return tidy


class Named(Model):
    """It may be written as its name alone."""

    name: Name

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"name": written} if isinstance(written, str) else written
