"""`--session DIR` and a bare `DIR` mean the same, whichever of them a command declares."""

from inspect import signature
from pathlib import Path
from typing import Any, get_args

from typer.core import TyperCommand

from cellconsole.session.folder import given_path

# The commands whose first argument may be a session, though it is not called `session`.
_TAKE_A_SESSION = {"verify", "analyze", "shadow", "import"}


class SessionCommand(TyperCommand):
    """A command that rewrites the form that it does not declare into the one that it does.

    It refuses every path that is an empty string.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        declared = next((each.param_type_name for each in self.params if each.name == "session"), None)
        if declared == "option":
            args = self._as_option(ctx, args)
        elif declared or self.name in _TAKE_A_SESSION:
            args = _as_argument(args)
        self._refuse_empty_paths(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_empty_paths(self, ctx: Any, args: list[str]) -> None:
        given = self.make_parser(ctx).parse_args(list(args))[0]
        declared = signature(self.callback).parameters if self.callback else {}
        for value in (given.get(name) for name, param in declared.items() if _holds_path(param.annotation)):
            for word in value if isinstance(value, list | tuple) else [value]:
                if isinstance(word, str):
                    given_path(word)

    def _as_option(self, ctx: Any, args: list[str]) -> list[str]:
        """The one argument too many is the session."""
        given, surplus, _ = self.make_parser(ctx).parse_args(list(args))
        if len(surplus) != 1 or given.get("session") is not None:
            return args
        # The same word may also be another flag's value.
        for at in (at for at, word in enumerate(args) if word == surplus[0]):
            changed = [*args[:at], f"--session={surplus[0]}", *args[at + 1 :]]
            if self.make_parser(ctx).parse_args(list(changed))[0] == given | {"session": surplus[0]}:
                return changed
        return args


def _holds_path(annotation: object) -> bool:
    return annotation is Path or any(map(_holds_path, get_args(annotation)))


def _as_argument(args: list[str]) -> list[str]:
    folders, others, words = [], [], iter(args)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag == "--session":
            folders.append(value if equals else next(words, ""))
        else:
            others.append(word)
    return [*folders, *others]
