"""Counting the episodes that ran after an unblinding."""

import pytest

from cellconsole.results.deviations import deviations
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from tests.sessions import new_session, play


@pytest.mark.parametrize("logged_first", [0, 2, 3, 4, 5])
def test_a_trial_is_blind_only_if_it_was_scored_before_the_unblinding(tmp_path, logged_first):
    trial_log = play(new_session(tmp_path), lambda order: True, 2)
    session, ticket = (
        trial_log.session,
        trial_log.open_attempt(trial_log.scheduler.next(), practice=False).ticket,
    )
    events = [
        ev.MotionRequested(ticket=ticket, motion="reset", receipt={}),
        ev.ResetEnded(ticket=ticket),
        ev.MotionRequested(ticket=ticket, motion="episode", receipt={}),
        ev.EpisodeEnded(ticket=ticket, ending="finished", seconds=2),
        ev.Scored(ticket=ticket, score=ev.Score(outcome="success"), by="operator"),
    ]
    session.record(*events[:logged_first])
    unblind(session, "qa", "curious")
    session.record(*events[logged_first:])
    late = [] if logged_first == len(events) else ["scored_after_unblinding"]
    assert [found.kind for found in deviations(session)] == ["early_unblinding", *late]
