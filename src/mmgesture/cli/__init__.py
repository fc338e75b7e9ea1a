"""The command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import gc
import io
import logging
import signal
import sys

import typer

from mmgesture.cli import captures, devices, learning, papers, rigs
from mmgesture.errors import InputError

app = typer.Typer(
    help="Hand gestures from a millimetre-wave radar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(captures.demo)
app.command()(captures.inspect)
app.command()(captures.recognize)
app.command()(rigs.track)
app.command()(rigs.calibrate)
app.command()(captures.export)
app.command()(captures.simulate)
app.command("import")(learning.import_)
app.command()(learning.train)
app.command()(learning.evaluate)
app.command()(learning.adapt)
app.command()(learning.quantize)
app.command()(papers.reproduce)
app.command()(devices.init)
app.command()(devices.doctor)
app.command()(devices.replay)
app.command()(devices.record)
app.command()(devices.live)


def main() -> None:
    gc.set_threshold(50_000)  # or a tenth of the start goes on sweeping the libraries' objects
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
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
