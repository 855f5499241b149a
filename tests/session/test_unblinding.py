"""Counting the episodes that ran after an unblinding."""

import pytest

from cellconsole.results.deviations import deviations
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from tests.sessions import new_session, play


@pytest.mark.parametrize(("logged_first", "after"), [(0, 1), (2, 1), (3, 1), (4, 0)])
def test_an_episode_counts_unless_it_had_ended_before_the_unblinding(tmp_path, logged_first, after):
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
    ]
    session.record(*events[:logged_first])
    unblind(session, "qa", "curious")
    session.record(*events[logged_first:])
    (found,) = deviations(session)
    assert (found.kind, f"; {after} episode" in found.text) == ("early_unblinding", True)
