"""The form in which a protocol is shared: without its passwords, and without its commands' arguments.

A password in an address is found by its shape. In a command any argument may be one, so they all make
way for one fingerprint, by which two commands can still be compared.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from io import StringIO
from itertools import combinations
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.tokens import ScalarToken

from cellconsole.spec.model import plain_key
from cellconsole.spec.protocol import Policy
from cellconsole.spec.yamlfile import Document, Source
from cellconsole.util.passwords import WITHHELD, redact

_PROMPT = "{instruction}"
_FINGERPRINT = re.compile(r"\(withheld: [0-9a-f]{16}(, with \{instruction\})?\)")
_PLAIN_PROGRAM = re.compile(r"[\w./~+-]+")  # Unlike TOKEN=x, or a whole command line in one string.


def shared_policy(policy: Policy) -> Policy:
    """The policy as shared files have it. One that was read from such a file is given back equal.

    Two such policies have the same `command` only if they run the same program with the same arguments,
    `env` and `folder`.
    """
    return policy.model_copy(
        update={
            "command": _shared_command(policy),
            "env": policy.env and dict.fromkeys(policy.env, WITHHELD),
            "url": policy.url and redact(policy.url),
        }
    )


def same_policies(policies: Sequence[Policy]) -> list[tuple[str, str]]:
    """The names of each two that are the same thing: reached in the same way, with the same weights.

    Give them their `sha256` where that is known. Otherwise their weights are compared by their paths.
    """

    def identity(policy: Policy) -> tuple[object, ...]:
        shared, weights = shared_policy(policy), policy.sha256 or policy.weights
        if shared.command or shared.url or shared.slot is not None:
            return shared.command, shared.url, shared.api_key, shared.slot, weights
        # Its driver tells it from the others by its labels, or by its name.
        return (weights, policy.checkpoint, policy.settings) if weights else (policy.name,)

    return [(a.name, b.name) for a, b in combinations(policies, 2) if identity(a) == identity(b)]


def lacks_arguments(command: Sequence[str] | None) -> bool:
    """Whether the command is in its shared form, which cannot be run."""
    return bool(command and _FINGERPRINT.fullmatch(command[-1]))


def has_fingerprint(text: str) -> bool:
    return _FINGERPRINT.search(text) is not None


def _shared_command(policy: Policy) -> tuple[str, ...] | None:
    command, env = policy.command, policy.env or {}
    if command is None or lacks_arguments(command):
        return command
    program = command[:1] if _PLAIN_PROGRAM.fullmatch(command[0]) else ()
    if command == program and not (env or policy.folder):
        return command
    # The password of an address is no part of it, so that one can be changed in the course of a study.
    settings = {name: redact(value) for name, value in env.items()}
    whole = json.dumps([list(map(redact, command)), settings, policy.folder], sort_keys=True)
    # An amendment must know whether the instruction is the policy's prompt.
    prompted = f", with {_PROMPT}" if _PROMPT in whole else ""
    return (*program, f"(withheld: {_fingerprint(whole)}{prompted})")


@lru_cache(maxsize=256)
def _fingerprint(text: str) -> str:
    """By a password hash, which makes each guess costly. Stored sessions rest on these parameters."""
    return hashlib.scrypt(text.encode(), salt=b"cellconsole command", n=2**14, r=8, p=1, dklen=8).hex()


def without_arguments(source: Source, policies: Sequence[Policy]) -> Source:
    """A protocol's file with the commands of its `policies` in their shared form.

    It is written anew if there is anything to withhold, since a comment may hold an earlier command.
    """
    pairs = [(policy, shared_policy(policy)) for policy in policies]
    if all((policy.command, policy.env) == (shared.command, shared.env) for policy, shared in pairs):
        return source
    return with_commands(source, [shared for _, shared in pairs])


def with_commands(source: Source, policies: Sequence[Policy]) -> Source:
    """A protocol's file written anew, with the `command` and `env` of these policies in place of its own."""
    data = Document.parse(source).data
    entries = _value(data, "policies") or _value(_value(data, "acceptance"), "policies")
    for entry, policy in zip(entries, policies, strict=True):
        for key in entry if isinstance(entry, dict) else ():
            if plain_key(key) in ("command", "env"):
                entry[key] = policy.model_dump(mode="json")[plain_key(key)]
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.width, yaml.representer.sort_base_mapping_type_on_output = 2**20, False
    yaml.dump(data, text)
    return Source(source.path, text.getvalue().encode())


def _value(mapping: dict[Any, Any], name: str) -> Any:
    return next((value for key, value in mapping.items() if plain_key(key) == name), None)


def redacted(source: Source) -> Source:
    """The file without the passwords of its addresses. It must have been read without error before."""
    text = source.text
    if (plain := redact(text)) == text:
        return source
    safe = _value_by_value(text) if source.path.suffix == ".yaml" else plain
    return source if safe == text else Source(source.path, safe.encode())


def _value_by_value(text: str) -> str:
    """So that no password is taken to run on into the next value, and the rest keeps its meaning."""
    parts, done = [], 0
    # This scanner refuses some tabs that YAML allows. A space leaves every position as it is.
    for token in YAML(typ="safe", pure=True).scan(text.replace("\t", " ")):
        if isinstance(token, ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            parts += [redact(text[done:start]), _scalar(text[start:end], token.value)]
            done = end
    return "".join([*parts, redact(text[done:])])


def _scalar(written: str, value: str) -> str:
    if (safe := redact(value)) == value:
        return written
    if value in written:
        return written.replace(value, safe)
    return json.dumps(safe, ensure_ascii=False) + written[len(written.rstrip()) :]
