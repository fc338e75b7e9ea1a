"""Subcommands for radars that are plugged in."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.cli.shared import note, show
from mmgesture.errors import InputError
from mmgesture.outputs import text

if TYPE_CHECKING:
    from mmgesture.workflows.recording import Recorder
    from mmgesture.workflows.session import Session

RigFile = Annotated[Path, Option(metavar="FILE", help="A rig file from init or replay.")]
HasPage = Annotated[bool, Option("--page/--no-page", help="Serve the live page.")]
Host = Annotated[
    str, Option(metavar="ADDRESS", help="For the page. Any but loopback needs the printed token.")
]
Port = Annotated[
    int | None, Option(min=0, max=65535, help="For the page. By default 8765, or any that is free.")
]
Names = list[str] | None
Share = Annotated[float, Option(min=0, max=1, metavar="SHARE", help="Of a card's packets.")]


def init(
    board: Annotated[list[str], Option(metavar="NAME", help="Once for each radar.")],
    command_port: Annotated[
        list[str], Option(metavar="PORT", help="Such as COM4 or /dev/ttyACM0.")
    ],
    out: Annotated[Path, Argument(help="The rig file. A .cfg is put beside it.")] = Path(
        "rig.toml"
    ),
    data_port: Annotated[Names, Option(metavar="PORT", help="For points over USB.")] = None,
    card_address: Annotated[Names, Option(metavar="ADDRESS", help="Of a DCA1000.")] = None,
    host_address: Annotated[
        Names, Option(metavar="ADDRESS", help="That the card sends to.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a rig file and a configuration that suits gestures."""
    mmgesture.init_rig(
        out,
        board,
        command_ports=command_port,
        data_ports=data_port or (),
        card_addresses=card_address or (),
        host_addresses=host_address or (),
        overwrite=overwrite,
    )
    show([f"{out}: written. Next, run: mmgesture doctor --rig {out}"])


def doctor(
    rig: RigFile = Path("rig.toml"),
    axes: Annotated[bool, Option(help="End by asking for a hand's movement.")] = True,
) -> None:
    """Check a rig's ports, card, firmware and data, and name the first failure."""
    for step in mmgesture.check_up(rig, axes=axes):
        show([f"{'>>' if step.is_request else 'ok'}  {step.text}"])


@shared.reads_captures
def replay(
    write_rig: Annotated[Path, Option(metavar="FILE", help="The rig file to write, for live.")],
    captures: Annotated[
        list[Path] | None, Argument(help="One for each radar. Without any, people are simulated.")
    ] = None,
    rig: shared.Rig = None,
    start: shared.Start = None,
    points: Annotated[bool, Option("--points", help="Simulate a board that sends points.")] = False,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    lose: Share = 0.0,
    reorder: Share = 0.0,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Serve a capture on loopback, as if its radar were plugged in."""
    from mmgesture.workflows.replay import SimulatedPeople

    frames: Any
    if captures:
        if points:
            raise InputError("--points is for simulated people. Drop it, or the capture.")
        frames = shared.open_captures(captures, rig, start, **options)
        shared.note_clocks(frames)
    else:
        config, board = options["config"], options["board"]
        radar = (
            mmgesture.load_radar(config, board=board) if config else mmgesture.ddf_ct_radar(board)
        )
        loaded = mmgesture.load_rig(rig or mmgesture.Rig((radar,)))
        frames = SimulatedPeople(
            loaded, seed=seed, firmware=mmgesture.Firmware() if points else None
        )
    served = mmgesture.Replay(frames, frames.rig, loop=loop, lost_share=lose, late_share=reorder)
    served.write_rig(write_rig, overwrite=overwrite)
    next(iter(frames), None)  # a client would give up while the kernels compile
    note(f"Waiting for: mmgesture live --rig {write_rig}")
    served.serve()


def live(
    rig: RigFile = Path("rig.toml"),
    model: shared.ModelName = None,
    threshold: shared.Threshold = None,
    seconds: Annotated[float | None, Option(min=0, help="Stop after so long.")] = None,
    as_json: shared.Json = False,
    page: HasPage = True,
    host: Host = "127.0.0.1",
    port: Port = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="mqtt://[USER@]HOST[:PORT]")] = None,
    name: Annotated[str, Option(help="Of this radar, in MQTT and Home Assistant.")] = "radar",
    run: Annotated[
        Names, Option(metavar="GESTURE=COMMAND", help="Run a program, without a shell.")
    ] = None,
    recordings: Annotated[
        Path, Option(metavar="DATASET", help="Where the page's guided recording goes.")
    ] = Path("recordings"),
) -> None:
    """Recognise gestures as they are made."""
    from mmgesture.outputs.actions import Actions
    from mmgesture.outputs.mqtt import Broker
    from mmgesture.outputs.outlet import Outlet
    from mmgesture.workflows.session import Session

    devices = mmgesture.LiveRig(rig, seconds=seconds)
    recognizer = mmgesture.Recognizer(devices.rig, model, threshold=threshold)
    line, gestures = text.event_json if as_json else text.event_line, list(recognizer.chances)
    sends: list[Any] = [lambda event: show([line(event)]), Actions(run or (), gestures)]
    session = Session(devices, recognizer, recordings)
    with ExitStack() as stack:
        if mqtt:
            sends.append(broker := stack.enter_context(closing(Broker(mqtt, name, gestures))))
            broker.start()
        outlets = [stack.enter_context(closing(Outlet(send, devices.stop))) for send in sends]
        with _running(session, host if page else None, port):
            session.run(outlets)
    for row in text.health_lines(session):
        note(row)


def record(
    dataset: Annotated[Path, Argument(help="A new data set, or one that record has made.")],
    gestures: Annotated[
        str, Option(metavar="NAMES", help="Parted by commas; none is other movement.")
    ],
    person: Annotated[
        str, Option(metavar="NAME", help="Who performs, so that tests can leave them out.")
    ],
    rig: RigFile = Path("rig.toml"),
    repeats: Annotated[int, Option(min=1, help="Clips of each gesture.")] = 5,
    seconds: Annotated[float, Option(help="For each gesture.")] = 3.0,
    countdown: Annotated[float, Option(metavar="SECONDS")] = 3.0,
    page: HasPage = True,
    host: Host = "127.0.0.1",
    port: Port = None,
) -> None:
    """Record examples for train or adapt, with a prompt for each. Enter redoes the last."""
    from mmgesture.workflows.session import Session

    session = Session(mmgesture.LiveRig(rig), None, dataset)
    recorder = session.record(
        shared.names(gestures),
        person=person,
        repeats=repeats,
        clip_s=seconds,
        countdown_s=countdown,
    )
    with _running(session, host if page else None, port):
        for job in (_show_prompts, _redo_on_enter):
            threading.Thread(target=job, args=[recorder], daemon=True).start()
        session.run()
    if recorder.failure:
        raise InputError(recorder.failure)
    if recorder.prompt.saved:
        show([text.dataset_line(mmgesture.Dataset.open(dataset))])


def _show_prompts(recorder: Recorder) -> None:
    before = None
    while (prompt := recorder.prompt).phase != "over":
        for line in text.prompt_lines(prompt, before):
            note(line)
        before = prompt
        time.sleep(0.02)


def _redo_on_enter(recorder: Recorder) -> None:
    # Unbuffered, since a thread that holds a buffer's lock upsets Python's exit.
    while sys.stdin and os.read(sys.stdin.fileno(), 1024):
        recorder.redo()


@contextmanager
def _running(session: Session, host: str | None, port: int | None) -> Iterator[None]:
    """With the page served and the devices started. Ctrl-C is then the usual way to end."""
    with ExitStack() as stack:
        session.warm_up()
        if host:
            from mmgesture.web.server import Page

            note(f"Page: {stack.enter_context(closing(Page(session, host, port))).url}")
        stack.enter_context(session.live)
        signal.signal(signal.SIGINT, stop := lambda *_: session.live.stop())
        shared.on_stop(stop)
        note("Running. Ctrl-C stops it.")
        yield
