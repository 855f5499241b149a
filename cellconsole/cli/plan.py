"""`cellconsole plan`: what a study costs, and what it can detect."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_document, print_json, read_rates
from cellconsole.util.errors import InputError


def plan(
    protocol: Annotated[Path | None, typer.Argument(metavar="PROTOCOL", help="A protocol file.")] = None,
    rates: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Two true success rates, such as 0.6,0.7. For a race, one per policy."
        ),
    ] = None,
    max_pairs: Annotated[
        int | None, typer.Option(help="Without a protocol: the budget. Default: enough for 80% power.")
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="Without a protocol: two-sided. Default: 0.05.")] = None,
    correlation: Annotated[
        float | None,
        typer.Option(help="Without a protocol: the correlation of a pair's two outcomes. Default: 0."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a study costs and what it can detect."""
    from cellconsole import api

    figures: api.StudyPlan | api.RatesPlan
    true_rates = None if rates is None else read_rates("--rates", rates, None if protocol else 2)
    if protocol is not None:
        if (max_pairs, alpha, correlation) != (None, None, None):
            raise InputError(
                "A protocol sets its own budget, alpha and correlation. Change them in the file."
            )
        figures = api.plan(protocol, rates=true_rates)
    elif true_rates is not None:
        alpha = 0.05 if alpha is None else alpha
        figures = api.plan_rates(true_rates, max_pairs=max_pairs, alpha=alpha, correlation=correlation or 0.0)
    else:
        raise InputError("Nothing to plan. Give a protocol file, or two rates such as --rates 0.6,0.7.")
    if as_json:
        print_json(figures.to_dict())
    else:
        print_document(figures.document, 80)
