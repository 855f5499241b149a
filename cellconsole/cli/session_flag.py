"""`--session DIR` and a bare `DIR` mean the same, whichever of them a command declares."""

from typing import Any

from typer.core import TyperCommand

# The commands whose first argument may be a session, though it is not called `session`.
_TAKE_A_SESSION = {"verify", "analyze", "shadow", "import"}


class SessionCommand(TyperCommand):
    """A command that rewrites the form that it does not declare into the one that it does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        declared = next((each.param_type_name for each in self.params if each.name == "session"), None)
        if declared == "option":
            args = self._as_option(ctx, args)
        elif declared or self.name in _TAKE_A_SESSION:
            args = _as_argument(args)
        return super().parse_args(ctx, args)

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


def _as_argument(args: list[str]) -> list[str]:
    folders, others, words = [], [], iter(args)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag == "--session" and (folder := value if equals else next(words, "")):
            folders.append(folder)
        else:
            others.append(word)
    return [*folders, *others]
