"""What a program can do without an open session."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellconsole.api.session import AnyPath, SessionStatus
from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.path import verify_path
from cellconsole.external.pooling import pool
from cellconsole.external.readers.trials import Columns, memory_table, read_trials
from cellconsole.external.recorded.results import PooledResults, RecordedResults
from cellconsole.external.recorded.summary import Choices, analyse
from cellconsole.pages import history as histories
from cellconsole.session import store
from cellconsole.session.folder import Folder, all_sessions, given_path, new_folder
from cellconsole.spec.plan import load_plan
from cellconsole.study.live import LiveStudy
from cellconsole.study.planning.forecast import StudyPlan, plan_study
from cellconsole.study.planning.warnings import study_warnings
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.text import count

Names = str | Sequence[str]


def plan(protocol: AnyPath, *, rates: Sequence[float] | None = None) -> StudyPlan:
    """What a study costs and can show. `rates` are two true success rates, the baseline's first."""
    planned, given = load_plan(Path(protocol)).protocol, _numbers("rates", rates, 2, 1)
    found = plan_study(planned, (given[0], given[1]) if given else None)
    return replace(found, warnings=study_warnings(planned, found))


def simulate(
    protocol: AnyPath,
    *,
    session: AnyPath | None = None,
    rates: Sequence[float] | None = None,
    interventions: Sequence[float] | None = None,
    seconds: Sequence[float] | None = None,
    seed: int | None = None,
    fleet: str | None = None,
    study: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> SessionStatus:
    """Run or resume a whole session on the simulated cell. Each list has one number for each policy.

    With the address of a database in `fleet`, the session is one cell of the study there.
    """
    from cellconsole.api.simulation import SimulatedRates, play, simulated_run
    from cellconsole.runner.scheduler import TrialScheduler
    from cellconsole.sim.robot import INSTANT

    planned = load_plan(Path(protocol))
    folder = new_folder(planned.protocol.name) if session is None else Folder(given_path(session))
    opened = store.Session(folder) if folder.holds_session else None
    size = len((opened or planned).protocol.policies)
    before = SimulatedRates.stored(folder) or SimulatedRates.usual(planned.protocol, secrets.randbelow(2**31))
    chosen = SimulatedRates(
        _numbers("rates", rates, size, 1) or before.rates,
        _numbers("interventions", interventions, size, 1) or before.interventions,
        before.seed if seed is None else seed,
        _numbers("seconds", seconds, size, 86_400) or before.seconds,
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


def analyze(
    source: AnyPath | Iterable[AnyPath] | Iterable[Mapping[str, object]],
    *,
    baseline: str | None = None,
    no_worse: float | None = None,
    sequential: bool = False,
    max_pairs: int | None = None,
    futility: bool = True,
    unpaired: bool = False,
    only: Names = (),
    alpha: float = 0.05,
    policy: str | None = None,
    outcome: Names = (),
    pair: Names = (),
    task: str | None = None,
    condition: Names = (),
    success: Names = (),
    sheet: str | None = None,
    encoding: str | None = None,
    keep_sums: bool = False,
    drop_sums: bool = False,
    ignore: Names = (),
    section: Names = (),
    trials: int | None = None,
    blank: str | None = None,
    scenarios: str | None = None,
    spellings: str | None = None,
    path_part: int | None = None,
) -> RecordedResults | PooledResults:
    """Compare policies from files or from rows in memory, or pool sessions. The keywords are the flags."""
    columns = Columns(
        policy=policy,
        outcome=_listed(outcome),
        pair=_listed(pair),
        task=task,
        condition=_listed(condition),
        success=_listed(success),
        sheet=sheet,
        encoding=encoding,
        keep_sums=keep_sums,
        drop_sums=drop_sums,
        trials_per_rate=trials,
        blank=blank,
        scenarios=scenarios,
        spellings=spellings,
        path_part=path_part,
        ignore=_listed(ignore),
        section=_listed(section),
    )
    choices = Choices(
        only=_listed(only),
        baseline=baseline,
        unpaired=unpaired,
        sequential=sequential,
        max_pairs=max_pairs,
        futility=futility,
        alpha=alpha,
        no_worse=no_worse,
    )
    if unpaired and (sequential or pair):
        raise InputError("--unpaired cannot go with --pair or --sequential, which need pairs. Choose one.")
    given: list[Any] = [source] if isinstance(source, str | os.PathLike) else list(source)
    are_paths = bool(given) and all(isinstance(each, str | os.PathLike) for each in given)
    paths = list(map(Path, given)) if are_paths else []
    if not any(path.is_dir() and Folder(path).holds_session for path in paths):
        recorded = read_trials(paths or [memory_table(given)], columns, only=choices.only, unpaired=unpaired)
        return replace(analyse(recorded, choices), how_read=recorded.how_read)
    if others := [path for path in paths if not path.is_dir()]:
        raise InputError(f"{others[0]} is no folder. Give either result files or session folders.")
    if len(paths) == 1:
        raise InputError(
            f"{paths[0]} is one session. Name two or more sessions to pool. "
            "`cellconsole results DIR` shows one session."
        )
    if (columns, choices) != (Columns(), Choices()):
        raise InputError("Sessions are analysed as their protocol declared. Give only --report or --json.")
    return pool(paths)


def verify(path: AnyPath, *, head: str | None = None) -> Findings:
    """Check a session, a bundle or an archive. `head` is a hash that was kept elsewhere."""
    return verify_path(given_path(path), head)


def history(folder: AnyPath | None = None) -> histories.History:
    """The unblinded sessions in a folder, or else this account's."""
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"{folder} is no folder. Check the path.")
    return histories.history(all_sessions(None if folder is None else Path(folder)))


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _numbers(name: str, given: Sequence[float] | None, size: int, most: float) -> list[float] | None:
    if given is None:
        return None
    if len(given) != size or not all(isinstance(each, int | float) and 0 <= each <= most for each in given):
        raise InputError(
            f"Cannot use --{name} {','.join(map(str, given))[:40]}. "
            f"Give {count(size, 'rate' if most == 1 else 'time')} from 0 to {most:g}."
        )
    return list(map(float, given))
