import http.client
import json
import re
import socket
import threading
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from test_live import small_radar
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import mmgesture
from mmgesture import Model
from mmgesture.web import server
from mmgesture.workflows.session import Session

MARKUP = '<img src=x onerror="document.title=1">/#'
QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


@contextmanager
def running(folder, host="127.0.0.1"):
    """A person who pushes again and again, before a model whose push has an awkward name."""
    radar, model = small_radar(), Model.load("hand6")
    labels = tuple(MARKUP if label == "push" else label for label in model.card.labels)
    model = Model(model.card.model_copy(update={"labels": labels}), model.graphs, model.lessons)
    scene = mmgesture.random_scene(4, gestures=["push"], distance_m=0.5)
    frames = list(mmgesture.simulate(scene, radar, 4))
    with mmgesture.Replay(frames, mmgesture.Rig((radar,)), loop=True) as replay:
        replay.write_rig(folder / "rig.toml")
        live = mmgesture.LiveRig(folder / "rig.toml")
        session = Session(live, mmgesture.Recognizer(live.rig, model), folder / "recordings")
        session.warm_up()
        with closing(server.Page(session, host, 0)) as page, live:
            (thread := threading.Thread(target=session.run)).start()
            try:
                yield page.url
            finally:
                live.stop()
                thread.join()


def get(url, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)) as link:
        link.request("GET", path, headers=headers)
        return link.getresponse()


def socket_to(url, path, **options):
    return connect(f"ws://127.0.0.1:{urlsplit(url).port}{path}", proxy=None, **options)


def test_the_page_is_for_this_computer_and_its_own_origin(tmp_path):
    with running(tmp_path) as url:
        assert url.startswith("http://127.0.0.1:")
        assert "default-src 'self'" in get(url).getheader("Content-Security-Policy")
        assert get(url, Host=f"localhost:{urlsplit(url).port}").status == 200
        assert get(url, Host="elsewhere.example").status == 403
        assert get(url, Origin="http://elsewhere.example").status == 403
        assert get(url, "/../server.py").status == 404
        for origin in ("http://elsewhere.example", "http://127.0.0.1:1", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                socket_to(url, "/view", origin=origin)


def test_any_other_address_needs_the_token(tmp_path, monkeypatch):
    # The server is told of an address on a network, and listens on loopback all the same.
    monkeypatch.setattr(server, "_listen", lambda *_: socket.create_server(("127.0.0.1", 0)))
    with running(tmp_path, "radar.example") as url:
        asked = f"/?{urlsplit(url).query}"
        assert [get(url, path).status for path in ("/", "/page.js", "/?token=x")] == [403] * 3
        cookie = get(url, asked).getheader("Set-Cookie").split(";")[0]
        assert get(url, Cookie=cookie, Host="radar.example").status == 200
        assert get(url, Cookie=cookie, Host="elsewhere.example").status == 403
        with pytest.raises(InvalidStatus, match="403"):
            socket_to(url, "/events")
        with socket_to(url, f"/view{asked[1:]}") as client:
            assert "setting" in json.loads(client.recv(10))


def test_events_reach_one_client_while_another_reads_nothing(tmp_path):
    with running(tmp_path) as url:
        stuck = socket.socket()
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", urlsplit(url).port))
        with socket_to(url, "/view", sock=stuck, max_queue=1, close_timeout=0.1) as slow:
            slow.send("not an order")
            with socket_to(url, "/events") as client:
                names = iter(lambda: json.loads(client.recv(30))["gesture"], None)
                assert all(MARKUP in names for _ in range(2))


def test_stopping_with_a_stalled_client_is_quiet(tmp_path, monkeypatch, caplog):
    def narrow(*_):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024)
        return listener

    monkeypatch.setattr(server, "_listen", narrow)
    monkeypatch.setattr(server, "_VIEW_S", 0.001)
    with socket.socket() as stuck:
        with running(tmp_path) as url:
            stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            stuck.connect(("127.0.0.1", urlsplit(url).port))
            stuck.sendall(
                f"GET /view HTTP/1.1\r\nHost: {urlsplit(url).netloc}\r\nUpgrade: websocket\r\n"
                f"Connection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
                "Sec-WebSocket-Version: 13\r\n\r\n".encode()
            )
            assert b"101" in stuck.recv(20)
            time.sleep(1.5)
        assert [x.getMessage() for x in caplog.records if x.levelname == "ERROR"] == []


def lit_share(page, canvas):
    return page.locator(canvas).evaluate(
        """(canvas) => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const lit = data.filter((red, n) => n % 4 == 0 && red > 200 && data[n + 2] < 120);
            return lit.length / width / height;
        }"""
    )


def test_a_browser_watches_and_records(chromium, tmp_path):
    with running(tmp_path) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[f"--disable-{name}" for name in QUIET]
        )
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        expect.set_options(timeout=40_000)
        page.goto(url)
        expect(page.locator("#status")).to_have_text("Live")
        expect(page.locator("#events li", has_text=MARKUP).first).to_be_visible()
        expect(page.locator("#health")).to_contain_text(re.compile(r"\d+ frames"))
        assert page.locator("#chances li").count() == 6
        for canvas in ("#range-angle", "#range-doppler"):
            assert any(lit_share(page, canvas) or page.wait_for_timeout(100) for _ in range(100))

        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 720})
            boxes = [each.bounding_box() for each in page.locator("section").all()]
            assert len({(box["x"], box["y"]) for box in boxes}) == 6
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        for name, value in {"gestures": "swipe_left", "person": "=1", "repeats": "1"}.items():
            page.locator(f"[name={name}]").fill(value)
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#outcome")).to_contain_text("cannot be a name")
        page.locator("[name=person]").fill(MARKUP)
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#asked")).to_have_text("swipe_left")
        expect(page.locator("#cue")).to_have_text("Go")
        page.get_by_role("button", name="Redo").click()
        expect(page.locator("#cue")).to_have_text(re.compile(r"\d"))
        expect(page.locator("#outcome")).to_contain_text("1 clips added to recordings")
        assert (page.title(), page.locator("main img").count(), errors) == ("mmgesture", 0, [])
        assert all(request.startswith(url) for request in requests)
        browser.close()
    dataset = mmgesture.Dataset.open(tmp_path / "recordings")
    assert (dataset.labels, dataset.people) == (["swipe_left"], [MARKUP])
