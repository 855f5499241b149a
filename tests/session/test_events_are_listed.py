"""`AnyEvent` is written out, since mypy cannot follow a computed union. This keeps it complete."""

from typing import get_args

from cellconsole.session import events


def test_every_event_is_listed_in_any_event():
    defined = {
        kind for kind in vars(events).values() if isinstance(kind, type) and issubclass(kind, events.Event)
    }
    assert set(get_args(get_args(events.AnyEvent)[0])) == defined - {events.Event}
