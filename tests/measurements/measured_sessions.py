"""Sessions whose attempts have measurements, written with no devices."""

from cellconsole import api
from cellconsole.session.measured import record_measurements
from tests.sessions import play

FORCE = {"name": "peak_force", "unit": "N", "max": 40}
PARTS = {"name": "parts_placed", "better": "higher"}


def is_candidate(order):
    return order.policy.name == "candidate"


def play_measured(session, values, judge=is_candidate, most=None, **options):
    """As `play`. `values(order)` gives what the cell reports for the attempt."""

    def after_the_episode(order):
        record_measurements(session, order.ticket, "episode", values(order))
        return []

    return play(session, judge, most, clips=after_the_episode, **options)


def unblinded(session):
    opened = api.open_session(session.folder.path)
    opened.unblind(by="qa", reason="finished")
    return opened
