"""Finding the header of a table that a person or a spreadsheet saved."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mmgesture.errors import InputError

MOST_TITLE_LINES = 50
LONGEST_LINE = 1 << 14


class Header(NamedTuple):
    line: int  # counted from 1
    delimiter: str
    names: list[str]


def plain_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def possible_headers(lines: Sequence[str], delimiters: str = ",;\t|") -> Iterator[Header]:
    """Each way to read each of the first lines, since titles may stand above the header."""
    for number, line in enumerate(lines[:MOST_TITLE_LINES], start=1):
        for delimiter in delimiters:
            text = line[:LONGEST_LINE].rstrip()
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            yield Header(number, delimiter, list(map(plain_name, cells)))


def find_header(lines: Sequence[str], name: str, other: re.Pattern[str], wanted: str) -> Header:
    """The first with this name and one like `other`. `wanted` says that in words."""
    for header in possible_headers(lines):
        if name in header.names and any(map(other.fullmatch, header.names)):
            return header
    raise InputError(f"no header line names {wanted}. Add one, and save the file as UTF-8.")
