"""Rehearsing a whole study on the simulated cell."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cellconsole.api.arguments import AnyPath, checked_numbers
from cellconsole.api.session import SessionStatus
from cellconsole.session import store
from cellconsole.session.folder import Folder, given_path, new_folder
from cellconsole.session.schedule import Schedule
from cellconsole.spec.plan import load_plan
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.text import count


def simulate(
    protocol: AnyPath,
    *,
    session: AnyPath | None = None,
    rates: Sequence[float] | None = None,
    rates_for: Mapping[str, Sequence[float]] | None = None,
    interventions: Sequence[float] | None = None,
    seconds: Sequence[float] | None = None,
    measure: Mapping[str, Sequence[float]] | None = None,
    seed: int | None = None,
    fleet: str | None = None,
    study: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> SessionStatus:
    """Run or resume a whole session on the simulated cell. Each list has one number for each policy.

    `rates_for` gives a task or a condition rates of its own, as in `{"cable": [0.9, 0.1]}`. Where several
    cover a scenario, the last holds.
    `measure` gives the typical values of measurements, by their names.
    With the address of a database in `fleet`, the session is one cell of the study there.
    """
    from cellconsole.api.simulation import SimulatedRates, play, simulated_run
    from cellconsole.runner.scheduler import TrialScheduler
    from cellconsole.sim.measuring import checked_typical
    from cellconsole.sim.rates_for import rates_by_scenario
    from cellconsole.sim.robot import INSTANT

    planned = load_plan(Path(protocol))
    folder = new_folder(planned.protocol.name) if session is None else Folder(given_path(session))
    opened = store.Session(folder) if folder.holds_session else None
    size = len((opened or planned).protocol.policies)
    before = SimulatedRates.stored(folder) or SimulatedRates.usual(planned.protocol, secrets.randbelow(2**31))
    own = {
        name: checked_numbers("rates-for", given, size, 1, f"{name}=") or []
        for name, given in (rates_for or {}).items()
    }
    rates_by_scenario(own, Schedule((opened or planned).protocol).scenarios)  # A wrong name makes no folder.
    chosen = SimulatedRates(
        checked_numbers("rates", rates, size, 1) or before.rates,
        checked_numbers("interventions", interventions, size, 1) or before.interventions,
        before.seed if seed is None else seed,
        checked_numbers("seconds", seconds, size, 86_400) or before.seconds,
        own or before.rates_for,
        before.measurements | checked_typical((opened or planned).protocol, measure or {}),
    )
    joining = None
    if study and not fleet:
        raise InputError("--study names a study in a database. Give --fleet URL too.")
    if fleet:
        from cellconsole.api.fleet import Joining

        joining = Joining.of(fleet, study, planned, any_reach=True)
        chosen = chosen if seed is None else chosen.of_cell(folder)
    with simulated_run(folder, planned, chosen, INSTANT, opened, progress, joining, fleet) as console_run:
        status = play(console_run.runner).status
        waiting = not fleet and TrialScheduler(LiveStudy(console_run.session)).waits_for()
    if status["decision"] == "continue" and not waiting:
        raise CheckError(
            f"Stopped after {count(status['trials_done'], 'trial')}. The same command resumes {folder.path}."
        )
    return SessionStatus.of(folder, {**status, "session": str(folder.path)})
