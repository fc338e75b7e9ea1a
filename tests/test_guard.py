import socket
import subprocess
import sys

import pytest

# Reserved for documentation. The sockets are closed too, so a broken guard sends nothing.
ELSEWHERE = ("192.0.2.1", 4096)


@pytest.mark.parametrize("address", [ELSEWHERE, ("0.0.0.0", 0), ("", 0)])
@pytest.mark.parametrize("call", ["bind", "connect", "sendto"])
def test_other_addresses_are_refused(call, address):
    closed = socket.socket(type=socket.SOCK_DGRAM)
    closed.close()
    with pytest.raises(RuntimeError, match="loopback only"):
        getattr(closed, call)(*([b"x"] if call == "sendto" else []), address)


def test_name_lookups_are_refused():
    with pytest.raises(RuntimeError, match="loopback only"):
        sys.audit("socket.getaddrinfo", "example.invalid", 80, 0, 0, 0)


def test_children_are_guarded():
    code = f"import socket; s = socket.socket(); s.close(); s.connect({ELSEWHERE})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "loopback only" in done.stderr


def test_loopback_works():
    with socket.socket(type=socket.SOCK_DGRAM) as end:
        end.bind(("127.0.0.1", 0))
        end.sendto(b"ping", end.getsockname())
        assert end.recv(4) == b"ping"


def test_onnx_runtime_telemetry_is_off_before_it_can_load(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = (
        "import os, sys, mmgesture; "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "1",
        "False",
    ]
