"""A task as a protocol declares it, with the ways in which its start states can be written."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from cellconsole.spec.model import KeyProblem, Name, Named, Proportion
from cellconsole.spec.terms import Scalar
from cellconsole.spec.typed import Typed, plain

Values = dict[str, Scalar]
Ranges = dict[str, tuple[float, float]]


def read_values(written: Any) -> Values:
    """A start state or a condition, written as a name or as keys with values."""
    if isinstance(written, str | int | float) and not isinstance(written, bool):
        return {"name": str(written)}
    if not isinstance(written, dict):
        raise ValueError("expected a name, or keys with values such as {lighting: dim}.")
    for key, value in written.items():
        if not isinstance(value, Scalar) or (isinstance(value, float) and not abs(value) < 1e300):
            raise KeyProblem("expected one word or number. Put anything else in quotes.", str(key))
    return {str(key): value for key, value in written.items()}


def _start_state(written: Any) -> Values:
    """Its name is text. Its other values are settings for a fixture, and are logged as numbers."""
    return {
        key: str(value) if key == "name" and isinstance(value, Typed) else plain(value)
        for key, value in read_values(written).items()
    }


class UnreadSheet(tuple[Values, ...]):
    """Stands for a spreadsheet's start states, until `spec.plan` has put its rows in this place."""

    path: str

    @classmethod
    def at(cls, path: str) -> Self:
        sheet = cls([{"name": path}])
        sheet.path = path
        return sheet


def _start_states(written: Any) -> tuple[Values, ...] | Ranges:
    if isinstance(written, str) and written.lower().endswith((".csv", ".tsv", ".xlsx")):
        return UnreadSheet.at(written)
    if isinstance(written, list):
        return tuple(map(_start_state, written))
    if not isinstance(written, dict):
        raise ValueError(
            "expected a list of start states, a .csv or .xlsx file, or ranges such as {x_mm: [-40, 40]}."
        )
    for key, ends in written.items():
        numbers = isinstance(ends, list) and all(type(plain(end)) in (int, float) for end in ends)
        if not (numbers and len(ends) == 2 and -1e300 < ends[0] < ends[1] < 1e300):
            raise KeyProblem("expected a range as [lowest, highest], such as [-40, 40].", str(key))
    return {str(key): (float(low), float(high)) for key, (low, high) in written.items()}


def state_key(name: object) -> str:
    """What is equal in two spellings of a start state's name. Under `photos`, YAML reads 007 as 7."""
    return text.lstrip("0") if (text := str(name)).isdecimal() else text


class Task(Named):
    instruction: Annotated[str, Field(max_length=1000)] = ""
    time_limit: Annotated[float, Field(gt=0, le=86_400)] = 120  # seconds
    # Unattended, a success signal before this waits for a person. Left out, it is one second.
    min_seconds: Annotated[float, Field(ge=0, le=86_400)] | None = None
    max_seconds: Annotated[float, Field(gt=0, le=86_400)] | None = None  # A slower success is a failure.
    start_states: Annotated[tuple[Values, ...] | Ranges, PlainValidator(_start_states)] = ()
    order: Literal["shuffled", "listed"] = "shuffled"  # Of each pass through listed start states.
    props: Annotated[tuple[Name, ...], Field(max_length=30)] = ()  # What the operator fetches for it.
    threshold: Proportion | None = None  # In place of the pass rule's.
    rubric: str | None = None  # In place of the one under `scoring`.
    photo: str | None = None  # How the scene should look.
    photos: dict[str | int, str] = Field(default_factory=dict)  # By a start state's name or number.
    deferred: bool = False  # Its blocks wait until an amendment takes it up again.

    @property
    def listed_states(self) -> tuple[Values, ...]:
        """Its start states, unless they are ranges."""
        return () if isinstance(self.start_states, dict) else self.start_states

    def photo_of(self, scene: int, start_state: Values) -> str | None:
        """A key under `photos` is a start state's name if any has that name, and otherwise its number."""
        photos = {state_key(key): path for key, path in self.photos.items()}
        names = {state_key(state.get("name")) for state in self.listed_states}
        numbered = None if str(scene) in names else photos.get(str(scene))
        return photos.get(state_key(start_state.get("name"))) or numbered or self.photo

    def require_known_photos(self) -> None:
        states = enumerate(self.listed_states, 1)
        known = {state_key(key) for at, state in states for key in (at, state.get("name", at))}
        for key in (str(key) for key in self.photos if state_key(key) not in known):
            raise KeyProblem("no listed start state has this name or number.", "photos", key)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.min_seconds or 0) >= min(self.time_limit, self.max_seconds or self.time_limit):
            raise KeyProblem("no success could be that slow. Lower it.", "min_seconds")
        if self.order == "listed" and not self.listed_states:
            raise KeyProblem("applies only to a list or a sheet of start_states. Remove it.", "order")
        if not isinstance(self.start_states, UnreadSheet):
            self.require_known_photos()
        return self
