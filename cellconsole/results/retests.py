"""Finding the tries that came before a retest, so that a pass on the third try is not read as a first."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cellconsole.results.build import session_results
from cellconsole.results.earlier_tries import EARLIER_FILE, EarlierTry, stored_tries
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.folder import all_sessions, find_session
from cellconsole.session.store import Session
from cellconsole.spec.plan import Plan
from cellconsole.study.changes import changes
from cellconsole.study.live import LiveStudy
from cellconsole.study.questions.acceptance.wording import acceptance_line
from cellconsole.study.wording.figures import setting
from cellconsole.util.errors import ConsoleError, InputError


def earlier_tries(plan: Plan, path: Path) -> list[EarlierTry]:
    """The session at `path`, those that it retested, and this account's other retests of it. Oldest first."""
    named = Session(find_session(path))
    results = session_results(LiveStudy(named))
    if results.decision == "continue" or not results.acceptance:
        raise InputError(
            f"`retest_of` names {path}, which is no acceptance that has ended. Finish it, or close it first."
        )
    since = sorted(_retests_of(named), key=lambda each: each.started.at)
    return [*stored_tries(named), *(_described(each, plan) for each in (named, *since))]


def _retests_of(named: Session) -> Iterator[Session]:
    """This account's other retests of a session, as when one retest protocol is run twice."""
    for folder in all_sessions():
        with suppress(OSError, ConsoleError):
            if named.started.session.encode() in (folder.frozen / EARLIER_FILE).read_bytes():
                state = (session := Session(folder)).state
                if state.totals.trials and state.simulated == named.state.simulated and not state.fleet:
                    yield session


def _described(session: Session, plan: Plan) -> EarlierTry:
    lines, started = ["never unblinded"], session.started
    if is_unblinded(session):
        found = session_results(LiveStudy(session)).acceptance
        lines = [
            f"{line.policy}, {line.scenario}: {acceptance_line(line)} (bar {setting(line.threshold)})"
            for line in found
        ]
    same = plan.protocol.model_copy(update={"retest_of": session.protocol.retest_of})
    differences = changes(session.versions[-1], replace(plan, protocol=same))
    return EarlierTry(
        name=session.protocol.name,
        session=started.session,
        began=f"{started.at:%Y-%m-%d}",
        head=session.log.head,
        simulated=session.state.simulated,
        scenarios=lines,
        changed=[each.text for each in differences if each.kind not in ("wording", "reach", "deferral")],
    )
