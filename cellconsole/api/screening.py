"""Rejecting candidates on simulated rollouts, before any floor time is spent on them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from cellconsole.api.arguments import AnyPath
from cellconsole.api.reading_keywords import Names, ReadingKeywords, as_columns, listed
from cellconsole.external.readers.trials import Columns, read_trials
from cellconsole.external.recorded.summary import Choices
from cellconsole.external.screening.protocol import protocol_text
from cellconsole.external.screening.real import power, read_real, refuse_mixed
from cellconsole.external.screening.results import Screened
from cellconsole.external.screening.screen import screen as screen_rollouts
from cellconsole.external.screening.wording import verdict
from cellconsole.session.folder import given_path
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output


def screen(
    files: AnyPath | Iterable[AnyPath] = (),
    *,
    baseline: str | None = None,
    floor: float | None = None,
    keep: int = 3,
    real: AnyPath | None = None,
    out: AnyPath | None = None,
    trials: int | None = None,
    unpaired: bool = False,
    only: Names = (),
    alpha: float = 0.05,
    trials_per_rate: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Screened:
    """Screen policies on simulated rollouts. `out` gets a protocol for those that remain, if any do."""
    if floor is not None and not 0 < floor < 1:
        raise InputError(f"Cannot use --floor {floor:g}. Give a rate between 0 and 1, such as 0.7.")
    if not 2 <= keep <= 8:
        raise InputError(f"Cannot use --keep {keep}. A protocol compares 2 to 8 policies.")
    if trials is not None and (out is None or trials < 1):
        raise InputError("--trials goes into the protocol. Give 1 or more, and add --out FILE.")
    columns = as_columns(reading, trials_per_rate)
    choices = Choices(only=listed(only), baseline=baseline, unpaired=unpaired, alpha=alpha)
    paths = list(map(given_path, [files] if isinstance(files, str | os.PathLike) else files))
    found = _screened(paths, None if real is None else given_path(real), columns, choices, floor, keep)
    if out is None or not found.remaining:
        return found
    write_output(protocol := given_path(out), protocol_text(found, protocol, trials))
    return replace(found, protocol=str(protocol))


def _screened(
    files: list[Path], real: Path | None, columns: Columns, choices: Choices, floor: float | None, keep: int
) -> Screened:
    if real and real.resolve() in {path.resolve() for path in files}:
        raise InputError(f"{real} is named twice. Give it only as --real FILE.")
    trials = read_real(real, columns) if real else None
    given = read_trials(files, columns, only=choices.only, unpaired=choices.unpaired) if files else None
    rollouts = given or (trials and trials.twins)
    if not rollouts:
        raise InputError(
            "Name a file of simulated rollouts, or give --real FILE columns called real and sim."
        )
    refuse_mixed(rollouts)
    found = screen_rollouts(rollouts, choices, floor, keep)
    if trials:
        found = replace(
            found,
            powered=list(power(trials, given, choices.only)),
            real_simulated=trials.twins is None and trials.trials.readings[0].simulated,
            files=[*found.files, *trials.trials.readings],
        )
    return replace(found, verdict=verdict(found))
