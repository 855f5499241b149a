"""`cellconsole plan`: what a study costs, and what it can detect."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines, read_rates
from cellconsole.util.errors import InputError


def plan(
    protocol: Annotated[Path | None, typer.Argument(metavar="PROTOCOL", help="A protocol file.")] = None,
    rates: Annotated[
        str | None, typer.Option(metavar="A,B", help="Two true success rates to tell apart, such as 0.6,0.7.")
    ] = None,
    max_pairs: Annotated[
        int | None, typer.Option(help="Without a protocol: the budget. Default: enough for 80% power.")
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="Without a protocol: two-sided. Default: 0.05.")] = None,
    correlation: Annotated[
        float | None, typer.Option(help="Without a protocol: between the outcomes of a pair. Default: 0.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a study costs and what it can detect."""
    one = protocol is not None and "," not in (rates or "")  # For an acceptance.
    given = None if rates is None else read_rates("--rates", rates, 1 if one else 2)
    true_rates = (given[0], given[-1]) if given else None
    if protocol is not None:
        if (max_pairs, alpha, correlation) != (None, None, None):
            raise InputError(
                "A protocol sets its own budget, alpha and correlation. Change them in the file."
            )
        _plan_protocol(protocol, true_rates, as_json)
    elif true_rates is not None:
        _plan_rates(true_rates, max_pairs, 0.05 if alpha is None else alpha, correlation or 0.0, as_json)
    else:
        raise InputError("Nothing to plan. Give a protocol file, or two rates such as --rates 0.6,0.7.")


def _plan_protocol(path: Path, rates: tuple[float, float] | None, as_json: bool) -> None:
    from cellconsole import api
    from cellconsole.spec.plan import load_plan
    from cellconsole.study.planning.text import plan_lines

    figures = api.plan(path, rates=rates)
    if as_json:
        print_json(figures.to_dict())
    else:
        print_lines(plan_lines(load_plan(path).protocol, figures))


def _plan_rates(
    rates: tuple[float, float], max_pairs: int | None, alpha: float, correlation: float, as_json: bool
) -> None:
    from cellconsole.spec.protocol import MAX_TRIALS
    from cellconsole.study.planning.comparison import plan_rates
    from cellconsole.study.planning.text import rates_lines
    from cellconsole.study.planning.warnings import comparison_warnings

    if max_pairs is not None and not 1 <= max_pairs <= MAX_TRIALS // 2:
        raise InputError(f"--max-pairs {max_pairs} is out of range. Give 1 to {MAX_TRIALS // 2}.")
    if not 1e-6 <= alpha <= 0.5:
        raise InputError(f"--alpha {alpha:g} is out of range. Give 0.000001 to 0.5, such as 0.05.")
    if not 0 <= correlation < 1:
        raise InputError(f"--correlation {correlation:g} is out of range. Give 0 to under 1, such as 0.2.")
    if rates[0] == rates[1] and max_pairs is None:
        raise InputError(
            "Equal rates leave no difference to detect. Give two that differ, or add --max-pairs."
        )
    figures = plan_rates(rates, alpha, correlation, max_pairs)
    if as_json:
        print_json(asdict(figures) | {"warnings": list(comparison_warnings(figures, "--max-pairs"))})
    else:
        print_lines(rates_lines(figures))
