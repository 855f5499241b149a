"""Reading and writing a profile's points over a link."""

import struct
from collections.abc import Iterable

from cellconsole.cell.modbus import ModbusLink
from cellconsole.spec.profile import ControllerProfile, ModbusTable, Point

_CODES = {"uint16": ">H", "int16": ">h", "uint32": ">I", "int32": ">i", "float32": ">f"}
_MOST_AT_ONCE = 120


def is_on(point: Point, value: float) -> bool:
    return value in point.when if point.when else value != 0


class Points:
    def __init__(self, link: ModbusLink, profile: ControllerProfile) -> None:
        self._link, self._profile = link, profile
        self._turn = -1 if profile.word_order == "low_first" else 1

    def read(self, points: Iterable[Point]) -> dict[Point, float]:
        """Neighbours are read together, but never across a gap, which a device may refuse."""
        cells = {point: self._cells(point) for point in points}
        spans: list[list[tuple[ModbusTable, int]]] = []
        for table, address in sorted({cell for each in cells.values() for cell in each}):
            if not spans or spans[-1][-1] != (table, address - 1) or len(spans[-1]) >= _MOST_AT_ONCE:
                spans.append([])
            spans[-1].append((table, address))
        raw: dict[tuple[ModbusTable, int], int] = {}
        for span in spans:
            raw.update(zip(span, self._link.read(*span[0], len(span)), strict=True))
        return {point: self._decode(point, [raw[cell] for cell in each]) for point, each in cells.items()}

    def write(self, point: Point, value: int) -> None:
        address = self._profile.wire(point.address, point.table)
        if point.table == "coil":
            self._link.write_coil(address, 0xFF00 if value else 0)
        else:
            packed = struct.pack(">H" if point.width == 1 else _CODES[point.type], value)
            self._link.write_registers(address, struct.unpack(f">{point.width}H", packed)[:: self._turn])

    def _cells(self, point: Point) -> list[tuple[ModbusTable, int]]:
        first = self._profile.wire(point.address, point.table)
        return [(point.table, first + offset) for offset in range(point.width)]

    def _decode(self, point: Point, words: list[int]) -> float:
        if point.table in ("coil", "discrete"):
            return words[0]
        if point.bit is not None:
            return words[:: self._turn][-1] >> point.bit & 1
        value: float = struct.unpack(
            _CODES[point.type], struct.pack(f">{len(words)}H", *words[:: self._turn])
        )[0]
        return value
