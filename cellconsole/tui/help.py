"""F1, built from the keys as they are bound."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from cellconsole.tui.keys import ACTIONS, Keymap, key_label

_FIXED = {"F1": "This help.", "F2": "Light or dark.", "Ctrl+P": "The command palette.", "Ctrl+Q": "Quit."}


def key_table(rows: dict[str, str]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column()
    for keys, job in (rows | _FIXED).items():
        table.add_row(Text(keys), Text(job))
    return table


def console_help(keys: Keymap) -> RenderableType:
    bound = {" or ".join(map(key_label, keys.keys[action])): job for action, (_, job) in ACTIONS.items()}
    bound.pop("", None)
    bound["Ctrl+C"] = "Abort too."
    return Group(
        Text(
            f"A trial takes three keys: {keys.label('reset')} resets, {keys.label('start')} starts, "
            f"{keys.label('success')} or {keys.label('failure')} scores.\n"
            f"Where a person sets the scene and nothing else moves, there is no {keys.label('reset')}.\n"
            "This console is no safety device. In danger, use the cell's emergency stop.\n"
        ),
        key_table(bound),
        Text(
            "\nOne key logs an intervention only while the robot moves or its attempt waits for a score. "
            f"At other times, press {keys.label('intervention')}."
        ),
        Text("\nIn Recent: ✓ success, ✗ failure, ∅ void, ! intervention, * corrected, ᵖ practice."),
    )
