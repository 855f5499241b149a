"""`cellconsole simulate` and `demo`: the product with no robot."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, FleetUrl, StudyName, hashing, print_json, print_lines, read_numbers
from cellconsole.session.folder import Folder
from cellconsole.util.errors import InputError

NewSession = Annotated[
    Path | None, typer.Option("--session", metavar="DIR", help="Default: a new folder among your sessions.")
]
Seed = Annotated[int | None, typer.Option(help="Makes the order and the outcomes repeatable.")]
Interventions = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Each policy's chance of a safety intervention in an episode."),
]


def _named_rates(written: str) -> tuple[str, list[float]]:
    name, _, numbers = written.rpartition("=")
    if not name:
        raise InputError(f"Cannot use --rates-for {written[:40]!r}. Write it as cable=0.9,0.1.")
    return name, read_numbers(f"--rates-for {name[-40:]!r} with", numbers) or []


def simulate(
    protocol: Annotated[Path, typer.Argument(metavar="PROTOCOL", help="A protocol file.")],
    session: NewSession = None,
    rates: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="True success rates, in the protocol's order. Default: 0.5 up to 0.8."
        ),
    ] = None,
    rates_for: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Rates for one task or condition, such as cable=0.9,0.1. Repeat it for others; "
            "where two overlap, the last holds.",
        ),
    ] = None,
    interventions: Interventions = None,
    seconds: Annotated[
        str | None, typer.Option(metavar="A,B", help="Each policy's typical time. It is not waited out.")
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="Each policy's typical value of a measurement. Repeat it for others."
        ),
    ] = None,
    seed: Seed = None,
    fleet: FleetUrl = None,
    study: StudyName = None,
    as_json: AsJson = False,
) -> None:
    """Run a whole session on the simulated cell. There is no screen and no waiting."""
    from cellconsole import api
    from cellconsole.cli.next_command import next_command
    from cellconsole.results.status_text import status_lines
    from cellconsole.session.status import read_status

    typical = (given.partition("=") for given in measure or ())
    done = api.simulate(
        protocol,
        session=session,
        rates=read_numbers("--rates", rates),
        rates_for=dict(map(_named_rates, rates_for or ())),
        interventions=read_numbers("--interventions", interventions),
        seconds=read_numbers("--seconds", seconds),
        measure={name: read_numbers(f"--measure {name[:40]}=", values) or [] for name, _, values in typical},
        seed=seed,
        fleet=fleet,
        study=study,
        progress=hashing,
    )
    if as_json:
        print_json(done.to_dict())
    else:
        status = read_status(folder := Folder(done.session))
        print_lines(
            [*status_lines(status), "", f"Saved in {folder.path}.", f"Next: {next_command(status, folder)}"]
        )
