"""A program to run for each gesture."""

import logging
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict

from mmgesture.errors import InputError
from mmgesture.outputs.secrets import PASSWORD_VARIABLE, TOKEN_VARIABLE
from mmgesture.recognition.spotter import Event

log = logging.getLogger(__name__)

_MOST_RUNNING = 16
_SECRETS = (PASSWORD_VARIABLE, TOKEN_VARIABLE)


class Actions:
    """Rules are "GESTURE=PROGRAM ARGUMENTS", with * for any gesture. No shell is involved, and an
    event reaches the program only as environment variables.
    """

    def __init__(self, rules: Sequence[str], gestures: Sequence[str]) -> None:
        self._rules: list[tuple[str, list[str]]] = []
        self._running: list[subprocess.Popen[bytes]] = []
        for rule in rules:
            named = [name for name in (*gestures, "*") if rule.startswith(f"{name}=")]
            if not named:
                raise InputError(
                    f"--run takes GESTURE=COMMAND, and {rule!r} names none of: "
                    f"{', '.join(gestures)}, *."
                )
            gesture = max(named, key=len)
            line = rule[len(gesture) + 1 :]
            try:
                words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
            except ValueError as error:
                raise InputError(f"--run {rule!r}: {str(error).lower()}.") from None
            if not (words and shutil.which(words[0])):
                raise InputError(f"--run {rule!r}: no such program. Give its whole path.")
            self._rules.append((gesture, words))

    def __call__(self, event: Event) -> None:
        environment = {key: x for key, x in os.environ.items() if key not in _SECRETS}
        environment |= {f"MMGESTURE_{key.upper()}": str(x) for key, x in asdict(event).items()}
        for words in (words for gesture, words in self._rules if gesture in ("*", event.gesture)):
            self._running = [process for process in self._running if process.poll() is None]
            if sum(process.args == words for process in self._running) >= _MOST_RUNNING:
                log.warning("%s is still running %d times, so not again.", words[0], _MOST_RUNNING)
                continue
            try:
                # Its output goes to standard error, so that lines of JSON stay clean.
                self._running.append(
                    subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=2, env=environment)
                )
            except (OSError, ValueError) as error:
                log.warning("cannot run %s: %s", words[0], error)
