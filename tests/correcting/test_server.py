import io
import socket

import pytest
from PIL import Image

from lstmnet.correcting.background import Background
from lstmnet.correcting.server import create_app, serving
from tests.bar_pages import PAGE_SIZE
from tests.cli.running import run
from tests.correcting.folders import ground_truth, write_page


@pytest.fixture
def client(folder, start):
    write_page(folder)
    session = start()
    return create_app(session, Background(session), "token").test_client()


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("", {}),
        ("/tokem", {}),
        ("/tökén", {}),
        ("/token", {"Host": "rebound.example"}),
        ("/token", {"Host": "localhost.example:80"}),
        ("/token", {"Origin": "http://localhost:81"}),
        ("/token", {"Origin": "null"}),
    ],
)
def test_strangers_can_neither_read_nor_write(client, folder, prefix, headers):
    line = client.get("/token/sheets/0").json["lines"][0]
    change = {"version": line["version"], "text": "a", "confirmed": True}
    assert client.get(f"{prefix}/sheets/0", headers=headers).status_code == 403
    assert (
        client.put(f"{prefix}/sheets/0/lines/{line['key']}", json=change, headers=headers).status_code == 403
    )
    assert ground_truth(folder) == []
    own = {"Origin": "http://localhost"}
    assert client.put(f"/token/sheets/0/lines/{line['key']}", json=change, headers=own).status_code == 200


@pytest.mark.parametrize("path", ["..%2fserver.py", "../server.py", "scan.png", "sheets/1", "download/model"])
def test_no_address_leads_to_another_file(client, path):
    assert client.get(f"/token/{path}").status_code == 404


def test_the_page_is_part_of_the_package(client):
    types = [client.get(f"/token/{name}").mimetype for name in ("", "main.js", "style.css")]
    assert types == ["text/html", "text/javascript", "text/css"]


def test_malformed_changes_are_refused(client):
    box = {"left": 0, "top": 0, "right": 50, "bottom": 50}
    assert client.put("/token/sheets/0/lines/x", json=[]).status_code == 400
    assert client.post("/token/sheets/0/lines", json=box | {"top": float("nan")}).status_code == 400
    assert "too small" in client.post("/token/sheets/0/lines", json=box | {"right": -9}).json["error"]


def test_pictures_are_those_of_the_page_and_its_line(client):
    view = client.get("/token/sheets/0").json
    key = view["lines"][0]["key"]
    (left, top), _, (right, bottom), _ = view["outlines"][key]
    pictures = [client.get(f"/token/sheets/0/{name}.jpg") for name in ("page", f"lines/{key}")]
    sizes = [Image.open(io.BytesIO(each.data)).size for each in pictures]
    assert sizes == [PAGE_SIZE, (right - left + 1, bottom - top + 1)]
    assert "default-src 'self'" in pictures[0].headers["Content-Security-Policy"]


def test_it_listens_on_the_loopback_address_with_a_new_token_each_time(folder, start):
    write_page(folder)
    tokens = set()
    for _ in range(2):
        with serving(start()) as (server, address):
            assert server.socket.getsockname()[0] == "127.0.0.1"
            tokens.add(address.split("/")[3])
    assert len(tokens) == 2


def test_a_taken_port_and_a_wrong_model_get_one_line(folder, model):
    write_page(folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("correct", folder, "--model", model, "--port", port := taken.getsockname()[1])
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert f"port {port}: cannot be used" in outcome.err
    assert run("correct", folder, "--model", folder / "scan.xml").status == 1
    assert (folder / "lstmnet-correct" / "starting-model").read_bytes() == model.read_bytes()
