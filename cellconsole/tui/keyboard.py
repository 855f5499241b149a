"""Keys as the terminal delivers them."""

from collections.abc import Callable

from textual import events
from textual.driver import Driver
from textual.message import Message


def key_name(event: events.Key) -> str:
    """A character whatever its case. With Alt or Ctrl it is another key."""
    plain = event.is_printable and event.key != "space" and "+" not in event.key
    return event.character.lower() if plain and event.character else event.key


def intercepting(driver: type[Driver], takes: Callable[[events.Event], bool]) -> type[Driver]:
    """The same driver, which first offers all input to `takes`, on the thread that reads the terminal."""

    def process_message(self: Driver, message: Message) -> None:
        if not (isinstance(message, events.InputEvent | events.Paste) and takes(message)):
            driver.process_message(self, message)

    return type(driver.__name__, (driver,), {"process_message": process_message})
