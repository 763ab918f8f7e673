"""A person's card as the Wiegand bits that a card reader would give the panel."""

from __future__ import annotations

from typing import NamedTuple

# Of the data between the two parity bits, how many are the card's number. The facility has the rest.
_NUMBER_BITS = {26: 16, 34: 16, 37: 19}  # H10301, H10306 and H10304


class CardRead(NamedTuple):
    bits: int
    data: bytes  # first bit highest, and padded with zeros, as OSDP carries it


def wiegand(card: str, bits: int) -> CardRead | None:
    """None unless the card fits. It is FACILITY:NUMBER, or one NUMBER that fills the data, as in H10302."""
    data_bits = bits - 2
    facility, colon, number = card.rpartition(":")
    number_bits = _NUMBER_BITS[bits] if colon else data_bits
    value = int(facility or 0) << number_bits | int(number)
    if int(number) >> number_bits or value >> data_bits:
        return None
    half = (data_bits + 1) // 2  # an odd count's halves share the middle bit
    even_parity = (value >> (data_bits - half)).bit_count() % 2
    odd_parity = 1 - (value % 2**half).bit_count() % 2
    frame = even_parity << (bits - 1) | value << 1 | odd_parity
    padding = -bits % 8
    return CardRead(bits, (frame << padding).to_bytes((bits + padding) // 8, "big"))
