"""A board's serial ports, and the command line of TI's demo firmware."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools import list_ports

from mmgesture.errors import DeviceError

COMMAND_BAUD, DATA_BAUD = 115_200, 921_600
_PROMPT = re.compile(r"\w+:/>\s*$")
_BPM_OFF = re.compile(r"bpmCfg \S+ 0 ")
_POLL_S, _REPLY_S, _START_S = 0.004, 1.5, 5.0
_REMEDIES = {
    "calibData": "Firmware before SDK 3.5 lacks it, so remove that line.",
    "lvdsStreamCfg": "It cannot stream samples. Flash the out-of-box demo of SDK 3, or use points.",
}


class Port:
    """`name` is a device such as COM4 or /dev/ttyACM0, or one of pyserial's URLs."""

    def __init__(self, name: str, baud: int) -> None:
        self.name = name
        try:
            self._serial = serial.serial_for_url(
                name, baud, timeout=_POLL_S, write_timeout=_REPLY_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(_refusal(name, error)) from None

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            raise DeviceError(f"{self.name} has gone away. Check the USB cable.") from None

    def read(self) -> bytes:
        """What comes within a few milliseconds."""
        with self._attached():
            return self._serial.read(1 << 16)

    def write(self, data: bytes) -> None:
        with self._attached():
            self._serial.write(data)


def _refusal(name: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    # Windows denies access to a port that is open elsewhere.
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return f"another program holds {name}. Close TI's visualizer, Studio or a terminal."
    if number == errno.EACCES:
        return f"you may not open {name}. On Linux, join the group dialout and log in again."
    ports = ", ".join(port.device for port in list_ports.comports()) or "none"
    return (
        f"cannot open {name}. Check the USB cable and the port's name; this computer has: {ports}."
    )


class Console:
    def __init__(self, name: str) -> None:
        self._port = Port(name, COMMAND_BAUD)

    def close(self) -> None:
        self._port.close()

    def _exchange(self, line: str, seconds: float) -> str | None:
        """What follows the line's echo, or None if no prompt comes."""
        self._port.write(line.encode("ascii", "replace") + b"\n")
        text, until_s = "", time.monotonic() + seconds
        while time.monotonic() < until_s:
            text = text[-4096:] + self._port.read().decode("ascii", "replace")
            # Whatever lies before the echo belongs to an earlier command.
            _, echo, reply = text.partition(line) if line else ("", "\n", text)
            if echo and _PROMPT.search(reply):
                return " ".join(_PROMPT.sub("", reply).split())
        return None

    def greet(self) -> None:
        if self._exchange("", _REPLY_S) is None:
            raise DeviceError(
                f"{self._port.name} gives no prompt. It may be the data port, the board may be in "
                "flashing mode, or its firmware may not be TI's demo. Check those, and reset it."
            )

    def send(self, line: str, *, is_complete: bool = True) -> None:
        """`is_complete` says whether calibData has been sent."""
        word = line.split()[0]
        reply = self._exchange(line, _START_S if word == "sensorStart" else _REPLY_S)
        if reply is None:
            raise DeviceError(
                f"the firmware does not answer {word}. Reset the board: it halts on chirps that it "
                "cannot make, and when channelCfg, adcCfg or lowPower change after a start."
            )
        if "Done" in reply and "Error" not in reply:
            return
        if "not recognized" in reply and "Error" not in reply:
            if _BPM_OFF.match(line):
                return  # an image without BPM has it off already
            remedy = _REMEDIES.get(word, "Use a configuration for this firmware's SDK.")
            raise DeviceError(f"the firmware does not know {word}. {remedy}")
        remedy = "Check its values against the board and its SDK."
        if word == "sensorStart":
            remedy = "The configuration must have every command of this firmware."
            remedy += "" if is_complete else ' From SDK 3.5 on, that includes "calibData 0 0 0".'
        raise DeviceError(f'the firmware refuses "{line}", and says "{reply[:200]}". {remedy}')
