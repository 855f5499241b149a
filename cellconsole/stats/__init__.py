"""Statistics for paired evaluations of robot policies. Needs only numpy and scipy.

The names in `__all__` are the stable interface. Bad arguments raise ValueError. Importing this package
does not import scipy: the functions that need it do.
"""

from cellconsole import RULE_VERSION
from cellconsole.stats._acceptance import successes_needed
from cellconsole.stats._agreement import cohen_kappa
from cellconsole.stats._anytime import anytime_mean
from cellconsole.stats._canary import CanaryForecast, SequentialCanary, canary_forecast
from cellconsole.stats._early_acceptance import AcceptanceDecision, SequentialAcceptance, acceptance_forecast
from cellconsole.stats._exact import fisher_exact, mcnemar_exact
from cellconsole.stats._forecast import Forecast, PassForecast, fixed_trials_per_policy, forecast
from cellconsole.stats._intervals import Interval, newcombe_paired, newcombe_unpaired, wilson
from cellconsole.stats._letters import compact_letters
from cellconsole.stats._no_worse import NoWorseDecision, SequentialNoWorse
from cellconsole.stats._no_worse_forecast import no_worse_budget, no_worse_forecast
from cellconsole.stats._poisson import poisson_interval
from cellconsole.stats._race import Race, SimulatedRaces, simulate_races
from cellconsole.stats._sequential import Decision, SequentialMcNemar
from cellconsole.stats._task_guard import GuardForecast, SequentialGuard, guard_forecast
from cellconsole.stats._times import median_interval, successes_per_hour, time_chances

__all__ = [
    "RULE_VERSION",
    "AcceptanceDecision",
    "CanaryForecast",
    "Decision",
    "Forecast",
    "GuardForecast",
    "Interval",
    "NoWorseDecision",
    "PassForecast",
    "Race",
    "SequentialAcceptance",
    "SequentialCanary",
    "SequentialGuard",
    "SequentialMcNemar",
    "SequentialNoWorse",
    "SimulatedRaces",
    "acceptance_forecast",
    "anytime_mean",
    "canary_forecast",
    "cohen_kappa",
    "compact_letters",
    "fisher_exact",
    "fixed_trials_per_policy",
    "forecast",
    "guard_forecast",
    "mcnemar_exact",
    "median_interval",
    "newcombe_paired",
    "newcombe_unpaired",
    "no_worse_budget",
    "no_worse_forecast",
    "poisson_interval",
    "simulate_races",
    "successes_needed",
    "successes_per_hour",
    "time_chances",
    "wilson",
]
