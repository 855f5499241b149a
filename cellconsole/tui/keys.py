"""The console's keys, and the file that rebinds them."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from string import ascii_lowercase, digits

import platformdirs
from textual.keys import Keys, format_key

from cellconsole.spec.model import nearest, plain_key
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import InputError

# Action: its default keys, and what it does. A second key is the number pad's.
ACTIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "reset": (("r", "/"), "Reset the cell for the next trial. The robot moves."),
    "start": (("space", "*"), "Start the episode. The robot moves."),
    "next": ((), "For a foot pedal: reset, start, confirm or void, whichever is due."),
    "abort": (("x", "0"), "Abort at once, even from a dialog. Not an emergency stop."),
    "success": (("s", "+"), "Score a success."),
    "failure": (("f", "-"), "Score a failure."),
    "void": (("v", "."), "Void the attempt, for one of the protocol's reasons. It is repeated."),
    "confirm": (("enter",), "Confirm that the cell is safe, changed over, or set by hand."),
    "shield_veto": (("1",), "Log a shield veto."),
    "protective_stop": (("2",), "Log a protective stop."),
    "force_limit": (("3",), "Log a force limit."),
    "emergency_stop": (("4",), "Log that the emergency stop was pressed. This key stops nothing."),
    "human_help": (("5",), "Log human help."),
    "intervention": (("i",), "Log an intervention between episodes. It asks which kind."),
    "milestone": (("l",), "During a run, tick the next milestone."),
    "take_back": (("z",), "Take back the last intervention that was keyed, or milestone that was ticked."),
    "correct": (("c",), "Correct the last score."),
    "history": (("h",), "Review and correct any trial."),
    "note": (("n",), "Write a note on this trial, or the last. During a run, mark the moment for one."),
    "rubric": (("b",), "Read the rubric, and the whole card."),
    "chart": (("g",), "See the evidence against the stop boundaries."),
    "put_off": (("d",), "Put off a block whose policy would not start, and go on with the next."),
    "pause": (("p",), "Pause, or go on."),
    "practice": (("t",), "Reset for a practice trial, which never counts. The robot moves."),
    "sign_in": (("o",), "Sign in, or hand over with a note."),
    "maintenance": (("m",), "Log maintenance."),
    "preview": (("k",), "Show or hide the camera."),
    "page": (("w",), "Serve the full-size camera page on this machine."),
    "autoplay": (("a",), "Let the console run by itself, or take over. The robot moves."),
    "unblind": (("u",), "After the decision: unblind, and see the results by name."),
}
# The actions that can set the robot moving, and their keys under `motion_keys = "function"`.
MOVES = {"reset": "f5", "start": "f6", "confirm": "f7", "practice": "f8", "autoplay": "f9", "next": None}
LOOKS = ("rubric", "chart", "preview", "page")  # The actions that only show something.
_SETTING = "motion_keys"
_BY_NEXT = ("reset", "start", "confirm")
_RESERVED = ("escape", "f1", "f2", "ctrl+p", "ctrl+q", "ctrl+c")
_NAMED = {"space", *(key.value for key in Keys)}


def keys_file() -> Path:
    return platformdirs.user_config_path("cellconsole", appauthor=False) / "keys.toml"


class Keymap:
    """Which keys do each action. A rebound key is taken from whichever action had it by default."""

    def __init__(self, rebound: Mapping[str, tuple[str, ...]] | None = None) -> None:
        rebound = rebound or {}
        taken = {key for keys in rebound.values() for key in keys}
        self.keys = {
            action: rebound.get(action, tuple(key for key in keys if key not in taken))
            for action, (keys, _) in ACTIONS.items()
        }
        self._actions = {key: action for action, keys in self.keys.items() for key in keys}

    @classmethod
    def load(cls, path: Path | None = None) -> "Keymap":
        path = path or keys_file()
        if not path.exists():
            return cls()
        try:
            keymap = cls(_rebound(tomllib.loads(Source.read(path).text)))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: {error}") from error
        for action in ("abort", *([] if keymap.keys["next"] else _BY_NEXT), *SAFETY_KINDS):
            if not keymap.keys[action]:
                raise InputError(f'{path}: {action} has no key left. Give it one, such as {action} = "f5".')
        return keymap

    def action(self, key: str) -> str | None:
        """The action of a key, if it has one. With Num Lock off, the number pad's 0 sends Insert."""
        if key == "ctrl+c" or (key == "insert" and key not in self._actions and "0" in self.keys["abort"]):
            return "abort"
        return self._actions.get(key)

    def label(self, action: str) -> str:
        """The key to name on screen."""
        keys = self.keys[action] or (self.keys["next"] if action in _BY_NEXT else ())
        return key_label(keys[0]) if keys else "no key" if action in ("practice", "autoplay") else "Ctrl+P"

    def choice_keys(self, number: int, first: int) -> list[str]:
        """The keys of a numbered list: digits from `first`, then letters that are no abort, pedal or score.

        A score key that is held or pressed twice must not answer the question that it opens.
        """
        busy = {key for action in ("abort", "next", "success", "failure") for key in self.keys[action]}
        busy |= {"s", "f"}  # A correction asks for the outcome with these, whatever is rebound.
        letters = (key for key in ascii_lowercase + ",;=[]#" if key not in busy)
        return [*digits[first:], *letters][:number]

    def pedal_hint(self) -> str:
        """How a pedal answers a question, if there is one."""
        up, down, choose = map(self.label, ("success", "failure", "next"))
        return f" · pedal: {down} down, {up} up, {choose} chooses" if self.keys["next"] else ""


def is_function_key(key: str) -> bool:
    """Whether it is one of F1, F2 and so on. No scanned text holds one, so it acts at once."""
    return bool(re.fullmatch(r"f\d+", key))


def key_label(key: str) -> str:
    return {"enter": "ENTER", "space": "SPACE"}.get(key) or (
        key if len(key) == 1 else format_key(key)
    ).upper()


def _rebound(written: dict[str, object]) -> dict[str, tuple[str, ...]]:
    rebound: dict[str, tuple[str, ...]] = {}
    setting = next(
        (plain_key(written.pop(name)) for name in list(written) if plain_key(name) == _SETTING), "any"
    )
    if setting not in ("any", "function"):
        raise ValueError(f'{_SETTING}: write "function" or "any".')
    for name, value in written.items():
        action, keys = plain_key(name), value if isinstance(value, list) else [value]
        if action not in ACTIONS:
            raise ValueError(f"'{name}' is no action. {nearest(action, ACTIONS)}")
        rebound[action] = ()
        for key in (str(given).lower() for given in keys):
            if len(key) != 1 and key not in _NAMED:
                raise ValueError(f"{name}: '{key}' is no key. Give one character, or a name such as f5.")
            if key in _RESERVED or any(key in others for others in rebound.values()):
                raise ValueError(f"{name}: '{key}' already has another job. Choose another key.")
            if setting == "function" and action in MOVES and not is_function_key(key):
                raise ValueError(f"{name}: a scanner can send '{key}'. With {_SETTING}, give a function key.")
            rebound[action] += (key,)
    if setting == "function":
        taken = {key for keys in rebound.values() for key in keys}
        return {action: (key,) if key and key not in taken else () for action, key in MOVES.items()} | rebound
    return rebound
