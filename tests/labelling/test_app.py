"""The API, and who may use it. These requests go through no socket."""

import json
import re
import tomllib

import pytest
from starlette.testclient import TestClient

from spanloom.labelling.access import MAX_BYTES
from spanloom.labelling.app import make_app
from spanloom.labelling.files import PAGE, page_files
from spanloom.language import catalogue
from spanloom.views.switch import said_in
from tests.labelling.helpers import stored

TAB = {"tab": "a"}


@pytest.fixture
def client(start):
    return TestClient(make_app(start()), "http://127.0.0.1:8001")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8001", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example:8001", "Sec-Fetch-Site": "same-origin"}, 403),  # DNS rebinding
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 422),  # which a form on any site can send
    ],
)
def test_no_other_site_is_answered(client, headers, status):
    response = client.post("/api/next", json=TAB, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_with_a_key_any_name_will_do_but_no_call_without_it(start):
    client = TestClient(make_app(start(), "secret"), "http://team.example")
    assert client.get("/").status_code == 200
    for headers, status in (
        ({}, 401),
        ({"X-API-Key": "wrong"}, 401),
        ({"Authorization": "Bearer secret"}, 200),
    ):
        assert client.post("/api/search", json={"query": ""}, headers=headers).status_code == status


def test_a_lone_surrogate_goes_there_and_back(start, output):
    client = TestClient(make_app(start(["\ud83d岑望舒"])), "http://localhost")
    task = client.post("/api/next", json=TAB).json()["result"]
    body = json.dumps(TAB | task | {"status": "accepted", "spans": [[1, 4, "PER"]]})
    client.post("/api/answer", content=body, headers={"Content-Type": "application/json"}).raise_for_status()
    assert stored(output)[0]["spans"][0]["text"] == "岑望舒"


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("answer", TAB | {"text": "not in the pool", "revision": "", "status": "accepted"}, 409),
        ("answer", TAB | {"text": 5, "revision": "", "status": "accepted"}, 422),
        ("label", {"label": " "}, 422),
        ("label", {"label": "a\nb"}, 422),
        ("search", {"query": "长" * 201}, 422),
        ("search", {"query": "x" * MAX_BYTES}, 413),
    ],
)
def test_bad_requests(client, name, body, status):
    assert client.post(f"/api/{name}", json=body).status_code == status


def test_a_full_disk_is_no_confirmation(client, output, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    task = client.post("/api/next", json=TAB).json()["result"]
    monkeypatch.setattr("os.fsync", fail)
    assert "No space" in client.post("/api/answer", json=TAB | task | {"status": "accepted"}).json()["detail"]
    assert client.post("/api/next", json=TAB).json()["result"] == task
    assert stored(output) == []


def test_every_phrase_has_its_chinese():
    files, own = page_files(), tomllib.loads((PAGE / "zh.toml").read_text("utf-8"))
    said = {key for name in files if name != "language.js" for key in said_in(files[name])}
    said |= set(re.findall("data-say>([^<]+)<", files["index.html"]))
    assert said - catalogue().keys() <= own.keys() <= said
    for english, chinese in own.items():
        assert sorted(re.findall(r"\{\w+\}", english)) == sorted(re.findall(r"\{\w+\}", chinese))
