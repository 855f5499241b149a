"""`cellconsole wilson`: the interval of one success rate."""

import re
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.util.errors import InputError
from cellconsole.util.text import percent


def wilson(
    counts: Annotated[list[str], typer.Argument(metavar="SUCCESSES/TRIALS", help="Such as 7/10, or 7 10.")],
    confidence: Annotated[float, typer.Option(help="From 0.5 to under 1.")] = 0.95,
    one_sided: Annotated[
        bool, typer.Option("--one-sided", help="Give each end as a one-sided bound.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print the Wilson interval of a success rate."""
    from cellconsole import stats

    successes, trials = _read_counts(" ".join(counts))
    if not 0.5 <= confidence < 1:
        raise InputError(f"--confidence {confidence:g} is not from 0.5 to under 1. For 95%, give 0.95.")
    low, high = stats.wilson(successes, trials, confidence, "one" if one_sided else "two")
    if as_json:
        asked = {"successes": successes, "trials": trials, "confidence": confidence}
        print_json(asked | {"sided": "one" if one_sided else "two", "low": low, "high": high})
        return
    rate, level = f"{successes:,} of {trials:,} ({percent(successes / trials)})", f"{confidence * 100:.10g}%"
    if one_sided:
        ends = f"at least {percent(low)}; at most {percent(high)} (one-sided {level} Wilson bounds)"
    else:
        ends = f"{percent(low)} to {percent(high)} ({level} Wilson interval)"
    print_lines([f"{rate}: {ends}"])


def _read_counts(written: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,15})(?:\s*/\s*|\s+of\s+|\s+)([0-9]{1,15})", written.strip())
    if not found:
        raise InputError(f"Cannot read {written[:40]!r} as successes and trials. Write them like 7/10.")
    successes, trials = int(found[1]), int(found[2])
    if trials == 0:
        raise InputError("There is no rate without trials. Give at least one, like 7/10.")
    if successes > trials:
        raise InputError(f"{successes:,} successes is more than {trials:,} trials. Put the successes first.")
    return successes, trials
