"""The chance that a budget shows a candidate to be no worse."""

from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import MAX_TRIALS, Protocol
from cellconsole.stats import no_worse_budget, no_worse_forecast
from cellconsole.study.planning.outlook import Outlook
from cellconsole.util.text import count

_ASSUMED = (0.9, 0.9)


def no_worse_outlook(protocol: Protocol, margin: float, alpha: float) -> Outlook:
    correlation = protocol.planning.correlation
    rates, fixed = protocol.planning.rates or _ASSUMED, protocol.stopping_rule == "fixed"
    look_every = protocol.max_blocks if fixed else Schedule(protocol).round_ends(0)[0]
    design = protocol.max_blocks, margin, alpha, protocol.futility
    found = no_worse_forecast(rates[0], rates[1], *design, correlation=correlation, look_every=look_every)
    assuming, warning = f"{rates[0]:.0%} and {rates[1]:.0%}", None
    if found.passes < 0.8:
        budget = no_worse_budget(rates[0], rates[1], margin, alpha, correlation=correlation, fixed=fixed)
        remedy = "No budget can show it, since the candidate is assumed to be worse by the margin."
        if budget:
            each = max(-(-budget // protocol.scenario_count), protocol.trials_per_task_per_condition + 1)
            remedy = f"For 80%, raise trials_per_task_per_condition to about {each:,}, or widen the margin."
            if budget * len(protocol.policies) > MAX_TRIALS:
                remedy = f"That takes about {budget:,} pairs, more than a session allows. Widen the margin."
        warning = (
            f"A margin of {margin * 100:g} points is unlikely to be shown in "
            f"{count(protocol.max_blocks, 'pair')}: at {assuming} the chance is {found.passes:.0%}. "
            f"{remedy}"
        )
    return Outlook(
        question="no worse",
        assuming=assuming,
        chance=found.passes,
        mean_blocks=found.mean_used,
        warning=warning,
    )
