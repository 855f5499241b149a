"""Checking a bundle against its manifest."""

import re
from pathlib import Path

from pydantic import ValidationError

from cellconsole.archive.hashes import mismatches
from cellconsole.archive.verify.findings import Findings
from cellconsole.grading.bundle.index import INDEX, MANIFEST, PAGE, SHEET, BundleIndex
from cellconsole.util.text import count

_MOST_BYTES = 50_000_000
_ENTRY = re.compile(r"([0-9a-f]{64})  ((?:clips/)?[\w-]{1,100}\.\w{1,10})")


def verify_bundle(folder: Path) -> Findings:
    found = Findings()
    for name in (INDEX, MANIFEST):
        if not (folder / name).is_file() or (folder / name).stat().st_size > _MOST_BYTES:
            found.problems.append(f"{name} is missing, or is over {_MOST_BYTES // 10**6} MB.")
            return found
    try:
        index = BundleIndex.model_validate_json((folder / INDEX).read_bytes())
    except ValidationError:
        found.problems.append(f"{INDEX} has been changed, or is from a later cellconsole. If so, upgrade.")
        return found
    found.simulated = index.simulated
    hashes: dict[str, str] = {}
    with (folder / MANIFEST).open(encoding="ascii", errors="replace", newline="\n") as manifest:
        for number, line in enumerate(manifest, 1):
            if not (entry := _ENTRY.fullmatch(line.removesuffix("\n"))):
                found.problems.append(f"{MANIFEST}, line {number}, is not a hash and a name in the bundle.")
                return found
            hashes[entry[2]] = entry[1]
    needed = [INDEX, PAGE, SHEET, *(view.file for item in index.clips for view in item.views)]
    needed += [own.file for own in index.task_rubrics.values()] or ["rubric.md"] * (
        index.rubric != "no-rubric"
    )
    found.check(
        f"the manifest lists the files of {count(len(index.clips), 'trial')}",
        [f"{MANIFEST} does not list {name}." for name in needed if name not in hashes],
    )
    found.check(f"the hashes of {count(len(hashes), 'file')}", mismatches(folder, hashes))
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
    for name in sorted(present - hashes.keys() - {MANIFEST}):
        # A grader may well save grades beside the page, but has no reason to add a clip.
        (found.problems if name.startswith("clips/") else found.not_checked).append(
            f"{name} is not part of the bundle."
        )
    return found
