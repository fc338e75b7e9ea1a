"""Events to an MQTT broker, where Home Assistant finds them by itself."""

import json
import logging
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from mmgesture.devices.addresses import is_loopback
from mmgesture.errors import InputError
from mmgesture.outputs.secrets import PASSWORD_VARIABLE
from mmgesture.outputs.text import event_fields
from mmgesture.recognition.spotter import Event

log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FORM = "--mqtt takes mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS"


class Broker:
    """It connects in the background, again and again. Events of the time between are dropped,
    since a gesture that switches the light minutes later is worse than none.
    """

    def __init__(self, url: str, name: str, gestures: Sequence[str]) -> None:
        # No message repeats the URL, which may hold a password.
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            if parts.password is not None:
                raise InputError(
                    f"others can read a command line. Put the password in {PASSWORD_VARIABLE}."
                )
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            host.encode("idna")
        except InputError:
            raise
        except ValueError, KeyError:
            raise InputError(f"{_FORM}.") from None
        if not host or parts.path.strip("/") or parts.query or parts.fragment:
            raise InputError(f"{_FORM}.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise InputError("--name becomes part of a topic, so use letters, digits, _ and -.")
        self._name, self._gestures, self._where = name, list(gestures), f"{host}:{port}"
        self._events, self._status = f"mmgesture/{name}/event", f"mmgesture/{name}/status"
        self._address, self._has_warned = (host, port), False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), os.environ.get(PASSWORD_VARIABLE))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._warn("cannot be reached")
        client.on_disconnect = lambda _, __, ___, why, ____: self._warn("has gone", why.is_failure)

    def start(self) -> None:
        host, port = self._address
        # paho would bind to every address, even for a broker on this computer.
        self._client.connect_async(host, port, bind_address=host if is_loopback(host) else "")
        self._client.loop_start()

    def __call__(self, event: Event) -> None:
        # A label is only ever in a payload, where no character has a meaning.
        self._client.publish(
            self._events, json.dumps({"event_type": event.gesture} | event_fields(event))
        )

    def close(self) -> None:
        if self._client.is_connected():
            self._client.publish(self._status, "offline", retain=True).wait_for_publish(1)
        self._client.disconnect()

    def _connected(self, client: Client, _: Any, __: Any, why: Any, ___: Any) -> None:
        if why.is_failure:
            return self._warn(f"refuses ({why}). Check the user and {PASSWORD_VARIABLE}")
        self._has_warned, key = False, f"mmgesture_{self._name}"
        entity = {
            "name": "Gesture",
            "unique_id": f"{key}_gesture",
            "state_topic": self._events,
            "availability_topic": self._status,
            "event_types": self._gestures,
            "device": {"identifiers": [key], "name": self._name, "model": "mmgesture"},
        }
        client.publish(f"homeassistant/event/{key}/config", json.dumps(entity), qos=1, retain=True)
        client.publish(self._status, "online", qos=1, retain=True)
        return None

    def _warn(self, trouble: str, is_real: bool = True) -> None:
        if is_real and not self._has_warned:
            self._has_warned = True
            log.warning("the broker at %s %s. Trying again.", self._where, trouble)
