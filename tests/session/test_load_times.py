"""What the record says of load times that the operator could see."""

from cellconsole.session import events as ev
from cellconsole.session.store import Session
from tests.sessions import new_session, play


def opened(*, loads_after_start):
    return ev.ConsoleOpened(
        software="0",
        simulated=False,
        blind=True,
        sampled=False,
        cameras=(),
        loads_after_start=loads_after_start,
    )


def test_a_cell_that_loads_after_the_start_key_counts_once_it_has_run_an_episode(tmp_path):
    session = new_session(tmp_path)
    session.record(opened(loads_after_start=True), opened(loads_after_start=False))
    play(session, lambda order: True, 1)
    assert not session.state.load_times_showed
    session.record(opened(loads_after_start=True))
    play(session, lambda order: True, 1)
    session.record(opened(loads_after_start=False))
    assert Session(session.folder).state.load_times_showed
