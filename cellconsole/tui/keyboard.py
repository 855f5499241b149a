"""Keys as the terminal delivers them."""

from collections.abc import Callable
from string import punctuation
from typing import cast

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS, IGNORE_SEQUENCE
from textual.driver import Driver
from textual.message import Message


def key_name(event: events.Key) -> str:
    """A character whatever its case. With Alt or Ctrl it is another key."""
    plain = event.is_printable and event.key != "space" and "+" not in event.key
    return event.character.lower() if plain and event.character else event.key


def ignore_keys_that_lose_their_alt() -> None:
    """Have Textual drop Alt with the space bar, Enter or a punctuation mark.

    A terminal sends Alt as an Escape before the key. Textual keeps it only for letters and digits, so
    Alt+Space, which opens a window's menu, would arrive as the start key.
    """
    sequences = cast(dict[str, object], ANSI_SEQUENCES_KEYS)
    for character in " \r\n" + punctuation.replace("[", ""):  # Escape and "[" begin the longer sequences.
        sequences.setdefault(f"\x1b{character}", IGNORE_SEQUENCE)


def intercepting(driver: type[Driver], takes: Callable[[events.Event], bool]) -> type[Driver]:
    """The same driver, which first offers all input to `takes`, on the thread that reads the terminal."""

    def process_message(self: Driver, message: Message) -> None:
        if not (isinstance(message, events.InputEvent | events.Paste) and takes(message)):
            driver.process_message(self, message)

    return type(driver.__name__, (driver,), {"process_message": process_message})
