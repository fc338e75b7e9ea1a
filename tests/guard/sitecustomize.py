"""Refuses any socket address but loopback, before the call reaches the operating system.

conftest.py runs this in the test process and puts it on the path of every Python child.
"""

import ipaddress
import sys

_ADDRESSED = {"socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _guard(event, arguments):
    # An address that is no tuple is a Unix socket's path, or that of a connected socket.
    if event in _ADDRESSED and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in _LOOKUPS and arguments[0] is not None:
        host = arguments[0]
    else:
        return
    if not _is_loopback(host):
        # Not an OSError, which network code would catch and retry.
        raise RuntimeError(f"tests may use loopback only, not {host!r}")


sys.addaudithook(_guard)
