"""Every name by which a device may be known, so that two spellings of one take the same lock."""

import ipaddress
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

_ON_A_NETWORK = re.compile(r"(?:\w+://)?\[?(?P<host>[^/]+?)\]?:(?P<port>\d+)(?:\?.*)?")


def names_of(address: str) -> set[str]:
    """Every name of the device at this address, with host names and links resolved.

    `address` is HOST:PORT with or without a scheme, a path, or `camera` and a path or an index.
    """
    place = address.removeprefix("camera ")
    if place != address and place.isdecimal():
        place = f"/dev/video{place}"
    if found := _ON_A_NETWORK.fullmatch(place):
        return {address, *(f"{host}:{found['port']}" for host in _hosts(found["host"]))}
    return {address, os.path.realpath(place)} if Path(place).exists() else {address}


def _hosts(name: str) -> set[str]:
    with suppress(OSError, ValueError):  # Connecting will say what is wrong with it.
        found = (ipaddress.ip_address(each[4][0]) for each in socket.getaddrinfo(name, None))
        return {str(getattr(each, "ipv4_mapped", None) or each) for each in found}
    return {name.lower()}
