"""`cellconsole screen`: simulation first."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import print_document, print_json, print_lines
from cellconsole.cli.result_flags import ResultFlags, with_result_flags
from cellconsole.util.errors import CheckError
from cellconsole.util.system import shell_word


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
    from cellconsole import api
    from cellconsole.external.screening.document import screen_document

    flags.check([*(files or ()), real, out])
    found = api.screen(
        files or (),
        baseline=baseline,
        floor=floor,
        keep=keep,
        real=real,
        out=out,
        trials=trials,
        only=flags.only or (),
        unpaired=flags.unpaired,
        alpha=flags.alpha,
        **vars(flags.columns()),
    )
    closing = ["--out FILE writes a protocol for those that go on."] if found.remaining else []
    if found.protocol:
        closing = [
            f"Wrote {out}. Give each policy its slot, command or url, then:",
            f"  cellconsole plan {shell_word(out)}",
        ]
    if flags.report:
        api.write_analysis(found, flags.report)
        closing.insert(0, f"Wrote {flags.report}.")
    if flags.as_json:
        print_json(found.to_dict())
    else:
        print_document(screen_document(found))
        if closing:
            print_lines(["", *closing])
    if out and not found.remaining:
        raise CheckError(f"{out} was not written, since no candidate remains. Screen other candidates.")
