"""The command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import gc
import io
import logging
import signal
import sys

import typer

from mmgesture.cli import captures, devices, learning, papers, rigs, shared
from mmgesture.errors import InputError
from mmgesture.inputs import guarding_inputs

app = typer.Typer(
    help="Hand gestures from a millimetre-wave radar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(captures.demo, captures.inspect, captures.recognize, rigs.track, rigs.calibrate),
    *(captures.export, captures.simulate, learning.import_, learning.train, learning.evaluate),
    *(learning.adapt, learning.quantize, papers.reproduce),
    *(devices.init, devices.doctor, devices.replay, devices.record, devices.live),
):
    app.command(command.__name__.rstrip("_"))(guarding_inputs()(command))


def main() -> None:
    gc.set_threshold(50_000)  # or a tenth of the start goes on sweeping the libraries' objects
    shared.on_stop(signal.default_int_handler)  # so that scratch files are removed
    logging.basicConfig(format="warning: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels are any text, and consoles not
    try:
        app(prog_name="mmgesture")
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}.")
