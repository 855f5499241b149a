"""The base of every model that people write by hand."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator


class KeyProblem(ValueError):
    """Raised by a validator to point at a key or index below the value that it validates."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


def plain_key(key: object) -> str:
    """`Stopping Rule` and `stopping-rule` both mean `stopping_rule`."""
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def nearest(word: str, valid: Iterable[str]) -> str:
    choices = list(valid)
    close = get_close_matches(word, choices, n=1, cutoff=0.5)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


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
                raise KeyProblem(f"unknown key. {nearest(key, fields)}", str(original))
            if key in tidy:
                raise KeyProblem("this key is given twice. Keep one.", str(original))
            tidy[key] = _choice(value) if get_origin(fields[key].annotation) is Literal else value
        return tidy


class Named(Model):
    """It may be written as its name alone."""

    name: Name

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"name": written} if isinstance(written, str) else written
