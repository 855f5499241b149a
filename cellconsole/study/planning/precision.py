"""What a plain count of successes can tell, at several numbers of trials."""

from dataclasses import dataclass

from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.odds import interval_width, trials_for_width, worse_ties_or_wins
from cellconsole.study.planning.outlook import Rates
from cellconsole.util.document import Paragraph, Section


@dataclass(frozen=True)
class ByTrials:
    trials: int
    interval_width: float
    worse_ties_or_wins: float | None


def by_trials(rates: Rates, own: int) -> list[ByTrials]:
    worse, better = sorted(rates)
    return [
        ByTrials(
            trials,
            interval_width(better, trials),
            worse_ties_or_wins(worse, better, trials) if worse < better else None,
        )
        for trials in sorted({10, 20, 50, 100, 200, 500, own})
    ]


def precision_section(rates: Rates, sizes: list[ByTrials], *, compared: bool) -> Section:
    worse, better = rates
    columns = 3 if compared and worse < better else 2
    head = ("Trials each", f"Width at {rate(better)}", f"{rate(worse)} ties or beats {rate(better)}")
    rows = [
        (
            f"{size.trials:,}",
            f"{size.interval_width * 100:.1f} points",
            chance(size.worse_ties_or_wins or 0, 1),
        )
        for size in sizes
    ]
    width = (
        f"A 95% Wilson interval 10 points wide at {rate(better)} takes "
        f"{trials_for_width(better, 0.1):,} trials."
    )
    return Section(
        "What a count of successes can tell", [Paragraph(width), figure_table(head, rows, columns)]
    )
