"""`bundle.json`, format 1: all that a grader is told."""

from typing import Literal

from pydantic import Field

from cellconsole.grading.stored_model import StoredModel

INDEX = "bundle.json"
MANIFEST = "SHA256SUMS"
PAGE = "index.html"
SHEET = "sheet.csv"


class ClipView(StoredModel):
    camera: str
    file: str
    skip: float  # Seconds to leave out at its start, to be in step with the trial's other cameras.
    fps: float
    cut_short: bool = False  # The recording may lack part of the episode. The cause is not told.


class Item(StoredModel):
    clip: str
    task: str
    instruction: str
    views: tuple[ClipView, ...]


class Asks(StoredModel):
    """What one task's own rubric asks."""

    file: str
    rubric_version: str | None
    milestones: tuple[str, ...]
    failure_modes: tuple[str, ...]
    questions: tuple[str, ...]


class BundleIndex(StoredModel):
    format: Literal[1] = 1
    bundle: str
    simulated: bool
    rubric: str
    rubric_version: str | None
    milestones: tuple[str, ...]
    failure_modes: tuple[str, ...]
    questions: tuple[str, ...]
    clips: tuple[Item, ...]
    task_rubrics: dict[str, Asks] = Field(default_factory=dict)  # In place of the above, by task.
