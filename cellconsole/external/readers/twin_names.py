"""Names of policies, tasks or conditions that differ only in punctuation or spacing."""

import re
from collections import defaultdict
from dataclasses import replace

from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Labels
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.recorded_trials import Trials
from cellconsole.util.text import some

# A sign or a decimal point is part of a name: -10 is not 10, and 1.5 is not 15.
_SLIPS = re.compile(r"[.,;:!]+$|(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")


def settle_spellings(trials: Trials, flags: Columns) -> Trials:
    """Letter case never tells two names apart. Punctuation and spacing may."""
    if flags.spellings == "keep":
        return trials
    merged = {}
    for role in ("policy", "task", "condition"):
        labels: Labels = getattr(trials, role)
        merged[role] = labels.merged(_without_slips)
        if flags.spellings is None and len(merged[role].names) < len(labels.names):
            raise Question(
                f"Some {role} names differ only in punctuation or spacing: {_twins(labels)}.",
                [
                    Reading(f"Names that differ only in punctuation are one {role}.", {"spellings": "merge"}),
                    Reading("Each spelling is a name of its own.", {"spellings": "keep"}),
                ],
            )
    return replace(trials, policy=merged["policy"], task=merged["task"], condition=merged["condition"])


def _without_slips(name: str) -> str:
    return _SLIPS.sub("", name).casefold()


def _twins(labels: Labels) -> str:
    alike = defaultdict(list)
    for name in labels.names:
        alike[_without_slips(name)].append(repr(name[:60]))
    return some([" and ".join(names[:3]) for names in alike.values() if len(names) > 1])
