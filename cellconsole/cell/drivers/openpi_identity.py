"""What each openpi server first said of itself, kept in `sealed/` so that a change is noticed."""

import json
from collections.abc import Mapping
from pathlib import Path

from cellconsole.spec.protocol import Policy
from cellconsole.util.files import replacing, write_durably
from cellconsole.util.passwords import redact

SERVERS_FILE = "servers.json"
Metadata = Mapping[object, object]


class KnownServers:
    """The metadata of each policy's server, by the policy's name and address. Raises OSError or ValueError.

    An amendment that gives a policy another address therefore begins a new entry, and is itself on record.
    """

    def __init__(self, sealed: Path) -> None:
        self._path = sealed / SERVERS_FILE

    def knows(self, policy: Policy) -> bool:
        return _entry(policy) in self._read()

    def learn(self, policy: Policy, first: Metadata, second: Metadata) -> None:
        """From two connections. What differs even between those, such as a client's number, is ignored."""
        said, again = _as_text(first), _as_text(second)
        entry = {key: value if again.get(key) == value else None for key, value in said.items()}
        content = json.dumps({"format": 1, "servers": self._read() | {_entry(policy): entry}}, indent=1)
        with replacing(self._path) as draft:
            write_durably(draft, content.encode(), mode=0o600)

    def differences(self, policy: Policy, metadata: Metadata) -> list[str]:
        """How it differs from what that server first said. The words may name the policy."""
        was, now = self._read()[_entry(policy)], _as_text(metadata)
        ignored = {key for key, value in was.items() if value is None}
        keys = sorted((was.keys() | now.keys()) - ignored)
        return [
            f"{key} was {was.get(key)}, and is {now.get(key)}" for key in keys if was.get(key) != now.get(key)
        ]

    def _read(self) -> dict[str, dict[str, str | None]]:
        return dict(json.loads(self._path.read_bytes())["servers"]) if self._path.exists() else {}


def _entry(policy: Policy) -> str:
    return f"{policy.name} at {redact(policy.url or '')}"


def _as_text(metadata: Metadata) -> dict[str, str]:
    return {str(key): _canonical(value) for key, value in metadata.items()}


def _canonical(value: object) -> str:
    """The same whatever the order of a mapping's keys."""
    if not isinstance(value, dict):
        return repr(value)
    return "{" + ", ".join(f"{key}: {text}" for key, text in sorted(_as_text(value).items())) + "}"
