"""Next week's study, from a session's frozen files. Comments stay as they were written."""

import re
from contextlib import suppress
from copy import deepcopy
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML

from cellconsole.api.copied_sheets import copied_sheets
from cellconsole.api.starter import RACE_TRIALS_EACH, Answers, starter_files
from cellconsole.results.build import session_results
from cellconsole.results.gate import candidate_of
from cellconsole.session.folder import find_session
from cellconsole.session.frozen import protocol_folder
from cellconsole.session.store import Session
from cellconsole.session.versions import photo_file, versioned
from cellconsole.spec.layouts import LAYOUTS_FILE
from cellconsole.spec.model import plain_key
from cellconsole.spec.plan import PROTOCOL_FILE, RUBRIC_FILE, rubric_file
from cellconsole.spec.redacted import with_commands
from cellconsole.spec.wiring import CELL_FILE
from cellconsole.spec.yamlfile import Source
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import InputError

_FEWEST_TIMED_TRIALS = 6


def copied_files(
    source: Path,
    name: str | None,
    baseline: str | None,
    *,
    promote: bool,
    raced: dict[str, Path] | None = None,
) -> dict[str, bytes]:
    """The new study's files, by name. Every path in them is absolute, or names another of these files.

    `raced` has the weights, by name, of the checkpoints that are to race against the promoted policy.
    """
    session = Session(find_session(source))
    written = session.versions[-1].written
    made, document = dict(written.files), _load(_with_secrets(session))
    made.pop(LAYOUTS_FILE, None)
    sheet_of, sheets = copied_sheets(session)
    made |= sheets
    top = [document, *filter(None, [_get(document, "acceptance")])]
    protocol = next(each for each in top if _key(each, "policies"))
    for each in top:
        each.pop(_key(each, "retest_of"), None)
        _set(each, "name", name)
        _set(_get(each, "scoring"), "rubric", RUBRIC_FILE)
        for task, entry in zip(written.protocol.tasks, _get(each, "tasks") or (), strict=False):
            made |= _task_files(session, task.name, entry)
            _set(entry, "start_states", sheet_of.get(task.name))
    policies = _get(protocol, "policies")
    for policy, entry in zip(written.protocol.policies, policies, strict=True):
        _set(entry, "weights", session.weights[policy.name].path if policy.weights else None)
        if policy.command:
            runs_in = protocol_folder(session.folder) / Path(policy.folder or "").expanduser()
            entry[_key(entry, "folder") or "folder"] = str(runs_in.absolute())
    if minutes := _minutes_per_trial(session):
        holder = next((each for each in top if _key(each, "planning")), protocol)
        planning = holder.setdefault(_key(holder, "planning") or "planning", {})
        planning[_key(planning, "minutes_per_trial") or "minutes_per_trial"] = minutes
    if promote:
        _promote(session, top, baseline, raced)
    return made | {PROTOCOL_FILE: _dump(document)} | _cell_files(session)


def _promote(session: Session, top: list[Any], baseline: str | None, raced: dict[str, Path] | None) -> None:
    """Keep one policy as the baseline, and follow it with a new candidate or with a race of checkpoints."""
    before = session.versions[-1].written.protocol
    protocol = next(section for section in top if _key(section, "policies"))
    names = [policy.name for policy in before.policies]
    chosen = candidate_of(names, names, baseline or (_pick(session) if before.race else None), "--baseline")
    kept, entry = before.policies[names.index(chosen)], _get(protocol, "policies")[names.index(chosen)]
    for section in top if before.race or raced else ():
        section.pop(_key(section, "race"), None)
        (planning := _get(section, "planning") or {}).pop(_key(planning, "rates"), None)
        safety = _get(section, "safety") or {}
        if not raced and (limits := safety.pop(_key(safety, "drop_policy_on"), None)):
            # Of two policies, none can leave.
            safety[_key(safety, "halt_on") or "halt_on"] = {**limits, **(_get(safety, "halt_on") or {})}
    fresh: list[Any] = [{"name": "next" if chosen.casefold() == "candidate" else "candidate"}]
    if raced:
        own = _get(entry, "weights")
        raced = {
            name: path for name, path in raced.items() if not own or path.resolve() != Path(own).resolve()
        }
        if chosen.casefold() in map(str.casefold, raced):  # As the same step of an earlier run is.
            entry = entry if isinstance(entry, dict) else {}
            entry[_key(entry, "name") or "name"] = f"baseline-{chosen}"
        fresh = [_run_like(entry, [kept.weights, own], name, path) for name, path in raced.items()]
        if len(fresh) > 1:
            protocol["race"] = {"trials": RACE_TRIALS_EACH * len(fresh)}
    protocol[_key(protocol, "policies")] = [entry, *fresh]


def _run_like(baseline: Any, its_weights: list[str | None], name: str, weights: Path) -> dict[str, Any]:
    """A checkpoint's entry. It gets the baseline's command with its own weights, if that names them."""
    entry: dict[str, Any] = {"name": name, "checkpoint": str(weights), "weights": str(weights)}
    paths = "|".join(re.escape(path.rstrip("/")) for path in its_weights if path)
    given = [str(argument) for argument in _get(baseline, "command") or () if paths]
    command = [
        re.sub(rf"(?<![^=])(?:{paths})(?=/|$)", lambda _: str(weights), argument) for argument in given
    ]
    if command == given:
        return entry
    shared = {key: deepcopy(value) for key in ("folder", "env", "settings") if (value := _get(baseline, key))}
    return entry | {"command": command} | shared


def _pick(session: Session) -> str:
    """The name of the race's pick. Raises StillBlindError until the study is unblinded."""
    race = session_results(LiveStudy(session)).race
    if not (race and race.pick):
        raise InputError("The race made no pick. Name next week's baseline with --baseline.")
    return race.pick


def _minutes_per_trial(session: Session) -> float | None:
    """The measured minutes per trial. None for a simulation or too few trials, which predict nothing."""
    state = session.state
    if state.simulated or state.totals.trials < _FEWEST_TIMED_TRIALS:
        return None
    return min(round(sum(state.floor.seconds.values()) / 60 / state.totals.trials, 2), 1440)


def _with_secrets(session: Session) -> bytes:
    """The protocol in force with its commands, where this account may read them."""
    written = session.versions[-1].written
    name = versioned(PROTOCOL_FILE, len(session.versions) - 1)
    for path in (session.folder.sealed / name, session.folder.frozen / name):
        with suppress(InputError):
            if written.with_protocol_file(source := Source.read(path)).protocol == written.protocol:
                return source.content
    # Its commands are those of an earlier version, which the amendment did not repeat.
    return with_commands(Source(Path(name), written.files[PROTOCOL_FILE]), written.protocol.policies).content


def _task_files(session: Session, task: str, entry: Any) -> dict[str, bytes]:
    if not isinstance(entry, dict):
        return {}
    entry.pop(_key(entry, "deferred"), None)
    _set(entry, "rubric", rubric_file(task))
    photos, made = _get(entry, "photos") or {}, {}
    for holder, key in [(entry, _key(entry, "photo")), *((photos, key) for key in photos)]:
        if (
            key is not None
            and holder[key]
            and (frozen := session.attachment(name := photo_file(holder[key])))
        ):
            holder[key], made[name] = name, frozen.read_bytes()
    return made


def _cell_files(session: Session) -> dict[str, bytes]:
    """The session's cell file and profiles. A simulation or an archive has none, so it gets the example."""
    frozen = {PurePosixPath(name).name: session.folder.frozen / name for name in session.state.cell_files}
    if (session.folder.sealed / "simulation.json").exists() or not frozen.get(CELL_FILE, Path()).is_file():
        return {CELL_FILE: starter_files(Answers())[CELL_FILE]}
    made = {name: path.read_bytes() for name, path in frozen.items()}
    cell = _load(made[CELL_FILE])
    _set(_get(cell, "controller"), "profile", "controller.yaml")
    for number, fixture in enumerate(_get(cell, "fixtures") or (), 1):
        _set(fixture, "profile", f"fixture-{number}.yaml")
    return made | {CELL_FILE: _dump(cell)}


def _key(mapping: Any, name: str) -> Any:
    """The key as the file spells it, or None if the file lacks it."""
    return (
        next((key for key in mapping if plain_key(key) == name), None) if isinstance(mapping, dict) else None
    )


def _get(mapping: Any, name: str) -> Any:
    return mapping[key] if (key := _key(mapping, name)) else None


def _set(mapping: Any, name: str, value: str | None) -> None:
    """Replace a key's value, but only if the file already gives one."""
    if value and _get(mapping, name):
        mapping[_key(mapping, name)] = value


def _load(content: bytes) -> Any:
    return YAML().load(Source(Path(), content).text)


def _dump(document: Any) -> bytes:
    yaml, text = YAML(), StringIO()
    yaml.width = 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue().encode()
