"""`make reference`: the reference pages and the JSON Schemas, from the code."""

import inspect
import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from ruamel.yaml import YAML
from typer.main import get_command

from cellconsole import api, drivers, testing
from cellconsole.cli.commands import command_line
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Protocol

ROOT = Path(__file__).parents[1]
MEANINGS = YAML(typ="safe").load(ROOT / "docs" / "reference" / "meanings.yaml")
NOTE = "<!-- Written by `make reference`. -->\n"
# What may be written in place of a whole mapping.
SHORTHANDS = {"Policy": "string", "Task": "string", "Measurement": "string", "Notify": "array"}


def meaning(model, key):
    for owner in model.__mro__:
        if key in MEANINGS.get(owner.__name__, ()):
            return MEANINGS[owner.__name__][key]
    raise LookupError(f"docs/reference/meanings.yaml needs a line for `{key}`, under {model.__name__}.")


def within(annotation):
    yield annotation
    for part in get_args(annotation):
        yield from within(part)


def models(model, path=""):
    yield path, model
    for key, field in model.model_fields.items():
        for each in within(field.annotation):
            if inspect.isclass(each) and issubclass(each, BaseModel):
                yield from models(each, f"{path}.{key}".lstrip("."))


def keys_page(title, opening, root):
    lines, seen = [NOTE, f"# {title}", "", opening], set()
    for path, model in models(root):
        if model in seen:
            continue
        seen.add(model)
        lines += [f"\n## Under `{path}`" if path else "", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in model.model_fields.items():
            plain = isinstance(field.default, str | int | float)
            default = (
                "required"
                if field.is_required()
                else f"`{json.dumps(field.default).strip(chr(34))}`"
                if plain
                else ""
            )
            if isinstance(field.default, tuple) and field.default and isinstance(field.default[0], str):
                default = ", ".join(f"`{each}`" for each in field.default)
            choices = [
                f"`{c}`"
                for each in within(field.annotation)
                if get_origin(each) is Literal
                for c in get_args(each)
            ]
            listed = f" Choices: {', '.join(choices)}." * (
                len(choices) > 1 and get_origin(field.annotation) is not dict
            )
            lines.append(f"| `{key}` | {default} | {meaning(model, key)}{listed} |")
    return "\n".join(lines).replace("\n\n\n", "\n\n") + "\n"


def schema(root):
    found = root.model_json_schema()
    for _, model in models(root):
        part = found if model is root else found["$defs"][model.__name__]
        for key, about in part["properties"].items():
            about.pop("title", None)
            about["description"] = meaning(model, key)
            if model.__name__ == "CommandLines" and model.model_fields[key].default == ():
                about["type"] = ["string", "array"]
        if model.__name__ in SHORTHANDS:
            part["type"] = ["object", SHORTHANDS[model.__name__]]
    if root is Protocol:
        found["properties"]["acceptance"] = {
            "type": "object",
            "description": "A contract's clause, with any of these keys.",
        }
        found["required"] = ["name", "policies"]  # The others may stand in that clause.
    return json.dumps(found, indent=1) + "\n"


def commands_page():
    def described(name, command):
        if hasattr(command, "commands"):
            for inner, each in command.commands.items():
                yield from described(f"{name} {inner}".strip(), each)
            return
        usage, rows = [f"cellconsole {name}"], []
        for each in command.params:
            value = "" if getattr(each, "is_flag", False) else (each.metavar or each.name.upper()).strip("[]")
            written = value if each.param_type_name == "argument" else f"{each.opts[0]} {value}".strip()
            if each.required or each.param_type_name == "argument":
                usage.append(written if each.required else f"[{written}]")
            if each.param_type_name == "option":
                rows.append(f"- `{written}`" + f": {each.help}" * bool(each.help and each.name != "as_json"))
        about = " ".join(command.help.split())
        yield "\n\n".join([f"## {name}", f"`{' '.join(usage)}`", about, "\n".join(rows)]).rstrip() + "\n"

    opening = (
        "The exit status is 0 when done, 1 when a check failed, and 2 for bad input. `--json` prints "
        "for programs.\n"
    )
    return "\n".join([NOTE, "# Commands\n", opening, *described("", get_command(command_line()))])


def signature(name, function):
    """Without the annotations, which an editor shows better."""
    given = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return re.sub(r"<function [^ ]+ at \w+>", "...", f"{name}{inspect.Signature(given)}")


def own_fields(kind, module):
    """Those that the JSON has, less those of any base that the page lists too."""
    if not is_dataclass(kind):
        return []
    bases = (base for base in kind.__mro__[1:] if base.__name__ in module.__all__)
    listed = {field.name for base in bases for field in fields(base)}
    named = (field.name for field in fields(kind) if field.metadata.get("json", True))
    return [name for name in named if name[0] != "_" and name not in listed]


def api_page():
    def first(thing):
        return (
            " ".join((thing.__doc__ or "").split("\n\n")[0].split())
            if not (thing.__doc__ or "").startswith(f"{thing.__name__}(")
            else ""
        )

    lines = [
        NOTE,
        "# Python reference",
        "",
        "These names stay as they are in later releases. "
        "So does [`cellconsole.stats`](../statistics.md#the-library).",
    ]
    for module in (api, drivers, testing):
        lines += ["", f"## `{module.__name__}`", ""]
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing):
                lines.append(f"- `{signature(name, thing)}`: {first(thing)}")
            elif not inspect.isclass(thing):
                lines.append(f"- `{name}`")
            else:
                held = ", ".join(f"`{each}`" for each in own_fields(thing, module))
                lines.append(f"- `{name}`: {first(thing)}{f' Fields: {held}.' * bool(held)}".rstrip(": "))
                own = {
                    key: each
                    for key, each in vars(thing).items()
                    if inspect.isfunction(each) and each.__doc__ and key[0] != "_"
                }
                lines += [f"    - `{signature(key, each)}`: {first(each)}" for key, each in own.items()]
    return "\n".join(lines) + "\n"


def generated():
    keys = "Keys ignore letter case, and an unknown one is an error that gives its line."
    return {
        "docs/reference/commands.md": commands_page(),
        "docs/reference/protocol-keys.md": keys_page(
            "Protocol keys", f"{keys} See also [protocols](../protocols.md).", Protocol
        ),
        "docs/reference/cell-keys.md": keys_page(
            "Cell file keys", f"{keys} See also [wiring](../wiring.md).", CellFile
        ),
        "docs/reference/api.md": api_page(),
        "cellconsole/spec/schemas/protocol.json": schema(Protocol),
        "cellconsole/spec/schemas/cell.json": schema(CellFile),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, "utf-8")
