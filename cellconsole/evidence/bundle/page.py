"""The two ways to grade a bundle: its page and its sheet."""

import hashlib
import io
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt

from cellconsole.evidence.bundle.index import BundleIndex
from cellconsole.evidence.sheets import write_csv


def page(index: BundleIndex, rubric: str | None) -> bytes:
    script = _template("grading_player.js") + _template("grading_form.js")
    # A rubric's links and pictures stay as written, since following one would leave the site.
    markdown = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
    html = Environment(autoescape=True, undefined=StrictUndefined).from_string(_template("grading.html"))
    return html.render(
        index=index,
        data=index.model_dump(),
        rubric=markdown.render(rubric) if rubric else None,
        style=_template("grading.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    ).encode()


def sheet(index: BundleIndex) -> bytes:
    """The byte-order mark makes Excel read it, and save it, as UTF-8."""
    modes = " / ".join(index.failure_modes)
    asked = [
        "outcome: success / failure / cannot judge",
        *([f"milestones: if a failure, 0 to {len(index.milestones)}"] if index.milestones else []),
        *([f"failure_mode: {modes} / none"] if modes else []),
        *(f"q{number}: {question} yes / no" for number, question in enumerate(index.questions, 1)),
        "note",
        "grader",
    ]
    text = io.StringIO(newline="")
    write_csv(
        text,
        ["clip", "files", "instruction", *asked, "bundle", "rubric", "format"],
        (
            [item.clip, " ".join(view.file for view in item.views), item.instruction or item.task]
            + [None] * len(asked)
            + [index.bundle, index.rubric, index.format]
            for item in index.clips
        ),
    )
    return text.getvalue().encode("utf-8-sig")


def _template(name: str) -> str:
    return files("cellconsole.evidence").joinpath("templates", name).read_text("utf-8")
