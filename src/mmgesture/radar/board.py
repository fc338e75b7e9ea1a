"""A board is data: where its antennas are, and how many lanes carry its samples."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

_Offset = Annotated[float, Field(ge=-1000, le=1000)]
_Antennas = Annotated[tuple[tuple[_Offset, _Offset], ...], Field(min_length=1, max_length=64)]


class Board(BaseModel, frozen=True, extra="forbid"):
    """Antennas are (column, row) in half wavelengths, seen from the scene.

    Columns run to the right and rows downward, so an element's phase is
    pi * (column * x + row * z) / range. The IWR6843ISK and its virtual array (TX + RX):

              TX1                            . . 1 1 1 1 . .
        TX0         TX2    RX0 1 2 3         0 0 0 0 2 2 2 2
    """

    name: str
    tx: _Antennas
    rx: _Antennas
    rx_signs: tuple[Literal[1, -1], ...] | None = None  # -1 where an antenna is fed from behind
    lanes: Literal[2, 4] = 2
    cascaded: bool = False  # a chip and a data file for every four RX
    # Where its antennas are half a wavelength apart. By default, at any frequency that it sends.
    design_frequency_hz: float | None = Field(default=None, ge=1e9, le=1e12)

    @property
    def signs(self) -> list[int]:
        """For each RX."""
        return list(self.rx_signs or [1] * len(self.rx))

    @model_validator(mode="after")
    def _one_sign_each(self) -> Self:
        if self.rx_signs is not None and len(self.rx_signs) != len(self.rx):
            raise ValueError("rx_signs needs one entry for each rx")
        return self
