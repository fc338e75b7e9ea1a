"""Who may talk to the page's server."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mmgesture.devices.addresses import is_loopback

_COOKIE = "mmgesture_token"


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host).version)
    except ValueError:
        return False


class Guard:
    """Other sites that a user visits can reach this computer's ports through their browser. Their
    requests carry a foreign Origin, or a foreign Host if they have pointed their own name here.
    """

    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._token, self._is_local = app, token, is_loopback(host)
        own = socket.gethostname().lower()
        self._names = {host.lower(), "localhost", own, f"{own}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked = HTTPConnection(scope)
        if refusal := self._refusal(asked):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await PlainTextResponse(refusal, 403)(scope, receive, send)
        if self._token and scope["type"] == "http" and "token" in asked.query_params:
            # Out of the address bar, and so out of screenshots.
            response = RedirectResponse("/", 303)
            response.set_cookie(_COOKIE, self._token, httponly=True, samesite="lax")
            return await response(scope, receive, send)
        return await self._app(scope, receive, send)

    def _refusal(self, asked: HTTPConnection) -> str | None:
        host = asked.headers.get("host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not (is_loopback(name) if self._is_local else name in self._names or _is_address(name)):
            return "This server is not known by that name. Use the address that mmgesture printed."
        if asked.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Pages from elsewhere may not use this server."
        given = asked.query_params.get("token") or asked.cookies.get(_COOKIE, "")
        if self._token and not secrets.compare_digest(given.encode(), self._token.encode()):
            return "This needs the token in the address that mmgesture printed."
        return None
