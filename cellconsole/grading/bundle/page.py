"""The two ways to grade a bundle: its page and its sheet."""

import hashlib
import io
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token

from cellconsole.grading.bundle.index import Asks, BundleIndex
from cellconsole.session.store import Session
from cellconsole.session.versions import photo_file, picture_key
from cellconsole.util.sheets import write_csv

_SCRIPTS = ("player.js", "grading_store.js", "grading_form.js", "grading_files.js", "grading_graders.js")


def page(index: BundleIndex, session: Session) -> bytes:
    plan, script = session.plan, "".join(map(template, _SCRIPTS))
    rubrics = {"": plan.rubric, **plan.task_rubrics}
    html = Environment(autoescape=True, undefined=StrictUndefined).from_string(template("grading.html"))
    return html.render(
        index=index,
        data=index.model_dump()
        | {
            "severities": {
                task: [m.severity for m in each.asks.failure_modes] for task, each in rubrics.items()
            }
        },
        rubrics=[
            (task, each.asks.version, _rendered(each.text, task, session)) for task, each in rubrics.items()
        ],
        transport=template("transport.html"),
        style=template("grading.css"),
        script=script,
        script_hash=script_hash(script),
    ).encode()


def script_hash(script: str) -> str:
    """For the page's content policy, under which no other script runs."""
    return b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _rendered(text: str | None, task: str, session: Session) -> str:
    """Links stay as written, and only pictures that were frozen show: anything else would leave the site."""

    def picture(_: object, tokens: Sequence[Token], at: int, *rest: object) -> str:
        frozen = session.attachment(photo_file(picture_key(task, str(tokens[at].attrs["src"]))))
        words = escape(tokens[at].content)
        if frozen is None:
            return f"<i>(A picture that is not in this bundle: {words})</i>"
        return f'<img alt="{words}" src="data:image/jpeg;base64,{b64encode(frozen.read_bytes()).decode()}">'

    markdown = MarkdownIt("js-default").disable(["link", "autolink"])
    markdown.add_render_rule("image", picture)
    return str(markdown.render(text or ""))


def sheet(index: BundleIndex) -> bytes:
    """The byte-order mark makes Excel read it, and save it, as UTF-8."""
    every: list[Asks | BundleIndex] = [index, *index.task_rubrics.values()]
    modes = " / ".join(dict.fromkeys(mode for each in every for mode in each.failure_modes))
    milestones, questions = (
        max(len(each.milestones) for each in every),
        max((each.questions for each in every), key=len),
    )
    if index.task_rubrics:
        questions = tuple(
            f"question {number} of this task's rubric, if it has one:"
            for number in range(1, len(questions) + 1)
        )
    asked = [
        "outcome: success / failure / cannot judge",
        *([f"milestones: if a failure, 0 to {milestones}"] if milestones else []),
        *([f"failure_mode: {modes} / none"] if modes else []),
        *(f"q{number}: {question} yes / no" for number, question in enumerate(questions, 1)),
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


def template(name: str) -> str:
    return files("cellconsole.grading").joinpath("templates", name).read_text("utf-8")
