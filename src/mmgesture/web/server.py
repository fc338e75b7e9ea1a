"""The page's server, in a thread of its own. A client that is slow only gets fewer pictures."""

import asyncio
import errno
import os
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

from mmgesture.devices.addresses import is_loopback
from mmgesture.errors import InputError
from mmgesture.files import describe
from mmgesture.outputs.secrets import TOKEN_VARIABLE
from mmgesture.outputs.text import event_fields, event_json
from mmgesture.web.guard import Guard
from mmgesture.web.view import View
from mmgesture.workflows.session import Session

USUAL_PORT = 8765
_VIEW_S, _EVENT_S, _FAREWELL_S = 1 / 15, 0.01, 0.3
_MOST_MESSAGE_BYTES = 1 << 16
_POLICY = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"


class _Order(BaseModel):
    do: Literal["record", "redo", "stop"]
    gestures: list[str] = []
    person: str = ""
    repeats: int = 5


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_FAREWELL_S, self._drop_clients)
        await super().shutdown(sockets)

    def _drop_clients(self) -> None:
        """A connection closes only once its client has read everything, which some never do."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


class Page:
    """Without a `port`, the usual one, or any that is free."""

    def __init__(self, session: Session, host: str = "127.0.0.1", port: int | None = None) -> None:
        given = os.environ.get(TOKEN_VARIABLE)
        token = given or (None if is_loopback(host) else secrets.token_urlsafe(24))
        listener = _listen(host, port)
        shown = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}/"
        if token:
            self.url += f"?token={f'${TOKEN_VARIABLE}' if given else token}"
        config = uvicorn.Config(
            Guard(_app(session), host, token),
            lifespan="off",
            log_config=None,
            log_level="error",
            proxy_headers=False,
            ws_max_size=_MOST_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=1,
        )
        config.load()
        self._server = _Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(2)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise InputError(
            f"the page cannot listen on {host}: {error.strerror}. Check --host and --port."
        ) from None


def _app(session: Session) -> FastAPI:
    app, view = FastAPI(openapi_url=None), View(session)

    @app.middleware("http")
    async def own_assets_only(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @app.websocket("/events")
    async def events(client: WebSocket) -> None:
        """A message of JSON for each event from now on."""
        sent = session.events[-1][0] if session.events else 0

        async def tell() -> None:
            nonlocal sent
            for number, event in session.events:
                if number > sent:
                    sent = number
                    await client.send_text(event_json(event))

        await _converse(client, tell, _EVENT_S, lambda text: None)

    @app.websocket("/view")
    async def watch(client: WebSocket) -> None:
        sent, extra = 0, {"setting": view.setting()}

        async def tell() -> None:
            nonlocal sent
            fresh = [(number, event) for number, event in session.events if number > sent]
            sent = fresh[-1][0] if fresh else sent
            message = view.state() | extra | {"events": [event_fields(x) for _, x in fresh]}
            extra.clear()
            await client.send_json(message)

        def obey(text: str) -> None:
            try:
                _obey(session, _Order.model_validate_json(text))
            except (InputError, ValidationError) as error:
                extra["refusal"] = {"text": describe(error)}

        await _converse(client, tell, _VIEW_S, obey)

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _obey(session: Session, order: _Order) -> None:
    if order.do == "record":
        session.record(order.gestures, person=order.person, repeats=order.repeats)
    elif session.recorder:
        (session.recorder.redo if order.do == "redo" else session.recorder.close)()


async def _converse(
    client: WebSocket,
    tell: Callable[[], Awaitable[None]],
    every_s: float,
    obey: Callable[[str], None],
) -> None:
    async def talk() -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await tell()
                await asyncio.sleep(every_s)

    await client.accept()
    talking = asyncio.create_task(talk())
    try:
        while (message := await client.receive())["type"] == "websocket.receive":
            obey(message.get("text") or "")
    finally:
        talking.cancel()
