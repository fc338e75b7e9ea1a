"""Boards from TOML files: the bundled ones by name, and a user's by path."""

import re
from pathlib import Path

import tomlkit

from mmgesture.errors import InputError
from mmgesture.files import describe, read_toml
from mmgesture.radar.board import Board

_FOLDER = Path(__file__).parent / "boards"
_ALIASES = {"6843": "6843isk", "6843iskods": "6843ods", "1243": "2243", "mmwcasrf": "mmwcas"}


def board_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_board(board: str | Path | Board) -> Board:
    """A bundled board, however its name is spelt (`IWR1642BOOST`), or one from a .toml file."""
    if isinstance(board, Board):
        return board
    path = Path(board)
    if path.suffix.lower() != ".toml":
        # The automotive and industrial versions of a board have the same antennas.
        model = re.sub(r"^[aix]wr|boost|evm|[-_ ]", "", str(board).lower())
        known = {re.sub("^[ai]wr", "", name): name for name in board_names()}
        if (name := known.get(_ALIASES.get(model, model))) is None:
            raise InputError(
                f"unknown board {str(board)!r}. Choose one of {', '.join(board_names())}, "
                "or give a .toml file that describes yours."
            )
        path = _FOLDER / f"{name}.toml"
    text = read_toml(path)
    try:
        return Board.model_validate({"name": path.stem} | tomlkit.parse(text).unwrap())
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise InputError(f"{path}: not a board file ({describe(error)}).") from error


def format_board(board: Board) -> str:
    return tomlkit.dumps(board.model_dump(mode="json", exclude_none=True))
