"""What is frozen beside a protocol: the hashes of its weights, its photos, and the tries before a retest."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from cellconsole.results.earlier_tries import EARLIER_FILE
from cellconsole.results.retests import earlier_tries
from cellconsole.session.versions import photo_file, picture_key
from cellconsole.session.weights import WEIGHTS_FILE, Progress, hash_weights, weights_file
from cellconsole.spec.layouts import LAYOUTS_FILE
from cellconsole.spec.plan import Plan, without_passwords
from cellconsole.util.errors import InputError


def attachments(plan: Plan, progress: Progress) -> dict[str, bytes]:
    files = photos(plan) | dict(_rubric_pictures(plan))
    if plan.protocol.retest_of:
        tries = list(map(asdict, earlier_tries(plan, plan.folder / plan.protocol.retest_of)))
        files[EARLIER_FILE] = json.dumps({"format": 1, "tries": tries}, indent=1).encode()
    if weights := hash_weights(plan, progress):
        files[WEIGHTS_FILE] = weights_file(weights)
    return files


def photos(plan: Plan) -> dict[str, bytes]:
    """The protocol's photos and the rows of its sheets, by frozen name. An amendment freezes both again."""
    written = {each for task in plan.protocol.tasks for each in (task.photo, *task.photos.values()) if each}
    files = {LAYOUTS_FILE: without_passwords(plan).files[LAYOUTS_FILE]} if LAYOUTS_FILE in plan.files else {}
    for each in sorted(written):
        if (photo := _photo(plan.folder / each)) is None:
            if row := plan.photo_rows.get(each):
                raise InputError(f"{row}: the photo {plan.folder / each} is no JPEG or PNG. Save it as one.")
            raise InputError(
                f"{plan.folder / each} is missing, or is no JPEG or PNG. "
                "A photo is relative to the protocol or the sheet that names it."
            )
        files[photo_file(each)] = photo
    return files


def _rubric_pictures(plan: Plan) -> Iterator[tuple[str, bytes]]:
    """The pictures that the rubrics link to. A missing file or a URL is skipped, and the page says so."""
    paths = {"": plan.protocol.scoring.rubric, **{task.name: task.rubric for task in plan.protocol.tasks}}
    for task, rubric in {"": plan.rubric, **plan.task_rubrics}.items():
        inline = (
            child
            for token in MarkdownIt("js-default").parse(rubric.text or "")
            for child in token.children or ()
        )
        for source in (str(each.attrs["src"]) for each in inline if each.type == "image"):
            if picture := _photo((plan.folder / str(paths[task])).parent / unquote(source)):
                yield photo_file(picture_key(task, source)), picture


def _photo(path: Path) -> bytes | None:
    from cellconsole.video.picture import as_photo

    try:
        return as_photo(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError):
        return None
