"""A plan with no protocol: what it takes to tell two success rates apart."""

from dataclasses import dataclass, field

from cellconsole.spec.protocol import MAX_TRIALS
from cellconsole.study.planning.figures import rate
from cellconsole.study.planning.forecast import warnings_section
from cellconsole.study.planning.outlook import Rates
from cellconsole.study.planning.precision import precision_section
from cellconsole.study.questions.comparison.forecast import comparison_warnings, prospects, textbook_size
from cellconsole.study.questions.comparison.power import ComparisonPlan, plan_rates
from cellconsole.util.document import Document, Paragraph, Section, sections
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import NOT_IN_JSON, Jsonable
from cellconsole.util.text import count


@dataclass(frozen=True, kw_only=True)
class RatesPlan(ComparisonPlan, Jsonable):
    """What a comparison of two true success rates costs and can show."""

    warnings: list[str]
    document: Document = field(repr=False, metadata=NOT_IN_JSON)


def plan_two_rates(rates: Rates, alpha: float, correlation: float, max_pairs: int | None) -> RatesPlan:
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
    plan = plan_rates(rates, alpha, correlation, max_pairs)
    warnings = list(comparison_warnings(plan, "--max-pairs"))
    return RatesPlan(**vars(plan), warnings=warnings, document=_document(plan, warnings))


def _document(plan: ComparisonPlan, warnings: list[str]) -> Document:
    rule, size = plan.sequential, plan.fixed_trials_per_policy
    title = f"Plan for {rate(plan.rates[0])} against {rate(plan.rates[1])}, two-sided alpha {rule.alpha:g}"
    looks = (
        f"At most {count(rule.max_pairs, 'pair')}, with a look after each. Assumed correlation "
        f"within a pair: {rule.correlation:g}."
    )
    rest = sections(
        Section("Fixed size", [Paragraph(textbook_size(size))] if size else []),
        Section("Paired and sequential", [Paragraph(looks), *prospects(plan, None)]),
        precision_section(plan.rates, plan.by_trials, compared=True),
    )
    return Document([warnings_section(title, warnings), *rest])
