"""`cellconsole screen`: simulation first."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import print_json, print_lines, text_width
from cellconsole.cli.result_flags import ResultFlags, with_result_flags
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.outputs import write_output
from cellconsole.util.system import shell_word

if TYPE_CHECKING:
    from cellconsole.external.readers.trials import Columns
    from cellconsole.external.recorded.summary import Choices
    from cellconsole.external.screening.results import Screened


@with_result_flags
def screen(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Simulated rollouts, in any form that analyze reads."),
    ] = None,
    *,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The policy in use. Default: one called incumbent.")
    ] = None,
    floor: Annotated[
        float | None, typer.Option(metavar="RATE", help="Reject a policy shown to succeed less often.")
    ] = None,
    keep: Annotated[
        int, typer.Option(metavar="N", min=2, max=8, help="The most policies that go on, with the baseline.")
    ] = 3,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a protocol for them.")] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The protocol's trials per task and condition.")
    ] = None,
    real: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Real trials from some of the simulated start states.")
    ] = None,
    flags: ResultFlags,
) -> None:
    """Reject candidates on simulated rollouts. It can write a protocol for those that remain."""
    from cellconsole.external.screening.protocol import protocol_text
    from cellconsole.external.screening.text import report_notes, screen_lines

    flags.check([*(files or ()), real, out])
    if floor is not None and not 0 < floor < 1:
        raise InputError(f"Cannot use --floor {floor:g}. Give a rate between 0 and 1, such as 0.7.")
    if trials and not out:
        raise InputError("--trials goes into the protocol. Add --out FILE.")
    columns = flags.columns()
    choices = flags.choices(baseline=baseline)
    found = _screened(files or [], real, columns, choices, floor, keep)
    closing = ["--out FILE writes a protocol for those that go on."] if found.remaining else []
    if out and found.remaining:
        write_output(out, protocol_text(found, out, trials))
        found = replace(found, protocol=str(out))
        closing = [
            f"Wrote {out}. Give each policy its slot, command or url, then:",
            f"  cellconsole plan {shell_word(out)}",
        ]
    if flags.report:
        from cellconsole.pages.report.page import write_results_report

        write_results_report(found, flags.report, report_notes(found))
        closing.insert(0, f"Wrote {flags.report}.")
    if flags.as_json:
        print_json(found.to_dict())
    else:
        print_lines([*screen_lines(found, text_width()), *([""] if closing else []), *closing])
    if out and not found.remaining:
        raise CheckError(f"{out} was not written, since no candidate remains. Screen other candidates.")


def _screened(
    files: list[Path],
    real: Path | None,
    columns: "Columns",
    choices: "Choices",
    floor: float | None,
    keep: int,
) -> "Screened":
    from cellconsole.external.readers.trials import read_trials
    from cellconsole.external.screening.real import power, read_real, refuse_mixed
    from cellconsole.external.screening.screen import screen as screen_rollouts
    from cellconsole.external.screening.wording import verdict

    if real and real.resolve() in {path.resolve() for path in files}:
        raise InputError(f"{real} is named twice. Give it only as --real FILE.")
    trials = read_real(real, columns) if real else None
    given = read_trials(files, columns) if files else None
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
