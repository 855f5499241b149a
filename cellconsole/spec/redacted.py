"""A user's file without its passwords, and otherwise as it was written."""

import json

from ruamel.yaml import YAML
from ruamel.yaml.tokens import ScalarToken

from cellconsole.spec.yamlfile import Source
from cellconsole.util.passwords import redact


def redacted(source: Source) -> Source:
    """The same object if it holds no password. The file must have been read without error before."""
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
