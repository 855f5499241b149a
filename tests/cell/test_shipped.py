"""The files in `devices/`, the mistakes that an integrator makes in copying them, and their manual."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter
from ruamel.yaml import YAML

from cellconsole.cell import handshake as hs
from cellconsole.spec import profile
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import load_wiring
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import InputError
from tests.cell.foreign import REFERENCE
from tests.cell.rig import DEVICES
from tests.manual import blocks, run_page

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"
WIRING, HANDSHAKE = ((DOCS / name).read_text("utf-8") for name in ("wiring.md", "handshake.md"))
PLC = {"profile": "generic-plc", "host": "127.0.0.1"}


@pytest.mark.parametrize("path", sorted((DEVICES / "cells").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_example_loads_and_so_do_its_commented_keys(path, tmp_path):
    text = re.sub(r"(?m)^( *)# (?=\w+:( |$)|  )", r"\1", path.read_text("utf-8").partition("format: 1")[2])
    (tmp_path / "cell.yaml").write_text(text, "utf-8")
    assert load_wiring(path).cell.simulated or not load_wiring(path).cell.cameras
    assert load_wiring(tmp_path / "cell.yaml").cell.cameras


@pytest.mark.parametrize("name", profile.shipped_profiles())
def test_each_profile_gives_its_source_and_the_manual_repeats_what_it_was_tested_against(name):
    source = Source.read(profile.shipped_profiles()[name])
    assert "# Source: " in source.text
    assert re.search(
        rf"\| `{name}` \|.*\| {re.escape(profile.read_profile(source).tested_against)} \|", WIRING
    )


def test_the_manual_names_every_key_of_a_profile():
    models = [profile.ControllerProfile, profile.Signature]
    models += [profile.Signals, profile.Exchange, *get_args(profile.FixtureProfile)]
    assert [key for model in models for key in model.model_fields if f"`{key}`" not in WIRING] == []


def test_the_manual_the_reference_program_and_the_driver_agree_on_the_registers():
    fields = [*enumerate(hs.Command._fields), *enumerate(hs.StatusRegisters._fields, hs.STATUS)]
    assert [name for offset, name in fields if f"| {offset} | `{name}` |" not in HANDSHAKE] == []
    for offset, name in fields[len(hs.Command._fields) :]:
        assert f"{name} AT %MW{offset} " in REFERENCE
    for code in (*hs.Ack, *hs.Done, *hs.ControllerState, *hs.Code):
        assert f"{code.value} {code.name.lower().replace('_', ' ')}" in HANDSHAKE


def test_the_manuals_files_load(tmp_path):
    examples = blocks("wiring.md", "yaml")
    for block in examples:
        if "driver" in YAML(typ="safe").load(block):
            profile.read_profile(Source(tmp_path / "mine.yaml", block.encode()))
        elif "policies" in YAML(typ="safe").load(block):
            TypeAdapter(list[Policy]).validate_python(YAML(typ="safe").load(block)["policies"])
        else:
            (tmp_path / "cell.yaml").write_text(block)
            load_wiring(tmp_path / "cell.yaml")
    assert len(examples) > 4


def test_the_manuals_commands_run(tmp_path):
    printed = run_page("handshake.md", tmp_path)
    assert "✓ a silent console ends an episode" in printed


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"host": "127.0.0.1:502"}, "controller.host: give only a name or an IP address"),
        ({"port": 70000}, "controller.port: give a TCP port from 1 to 65535"),
        ({"host": None, "port": "spy:///dev/null"}, "write socket://HOST:PORT"),
        ({"host": None, "port": "rfc2217://127.0.0.1:1"}, "Modbus cannot use rfc2217"),
        ({"profile": "generic_plc"}, "Did you mean 'generic-plc'"),
        ({"profile": "grbl"}, "this is a fixture's profile"),
        ({"base": 65530}, "65530 is no holding address"),
    ],
)
def test_mistakes_in_a_cell_file(rig, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_wiring(rig.write({"controller": PLC | keys}))


def test_a_devices_name_may_be_in_any_script_but_is_no_path(rig):
    assert (
        load_wiring(rig.write({"cameras": [{"name": " कैमरा 1", "source": 0}]})).cell.cameras[0].name
        == "कैमरा 1"
    )
    with pytest.raises(InputError, match="part of a file name"):
        load_wiring(rig.write({"cameras": [{"name": "top/left", "source": 0}]}))


def test_a_port_number_in_quotes_is_the_number(rig):
    assert load_wiring(rig.write({"controller": PLC | {"port": "1502"}})).cell.controller.port == 1502


@pytest.mark.parametrize(
    ("section", "key", "point", "message"),
    [
        ("signals", "stop", {"table": "coil", "address": 0}, "`start` is written to this address too"),
        ("signals", "start", {"table": "discrete", "address": 9}, "Give a coil or a whole holding register"),
        ("counters", "emergency_stop", {"table": "discrete", "address": 4}, "a count needs a whole register"),
        ("stop_inputs", "emergency_stop", [], "Give at least 1"),
        ("stop_inputs", "emergency_stop", {"table": "coil", "address": 4, "when": [2]}, "a bit is 0 or 1"),
        (
            "stop_inputs",
            "emergency_stop",
            {"table": "coil", "address": 4, "bit": 2},
            "only a register has bits",
        ),
    ],
)
def test_a_profile_that_would_fail_in_silence_is_refused(section, key, point, message):
    keys = YAML(typ="safe").load(DEVICES / "generic-plc-bits.yaml")
    keys[section][key] = point
    with pytest.raises(InputError, match=f"{section}.{key}.*{re.escape(message)}"):
        profile.read_profile(Source(Path("mine.yaml"), json.dumps(keys).encode()))
