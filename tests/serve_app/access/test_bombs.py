"""Small or huge bodies that would fill the memory are refused by a server with hard caps."""

import base64
import io
import json
import socket
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import httpx
import pyarrow as pa
import pytest
from PIL import Image

from crosscam.access.limits import MIB
from crosscam.client.client import Client
from crosscam.client.wire import ARROW_STREAM
from tests.local_site import photo_request

JSON = "application/json"


def png_bomb(side):
    """A valid one-bit PNG. At a side of 30,000 it has 110 kB, and 2.7 GB as RGB."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(side * (1 + side // 8))))
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")).decode()


def jpeg_bomb():
    file = io.BytesIO()
    Image.new("RGB", (16, 16)).save(file, "JPEG")
    return base64.b64encode(file.getvalue().replace(b"\x08\0\x10\0\x10", b"\x08" + b"\xf0\0" * 2))


def arrow_bomb():
    """A few kB that hold 1 GB."""
    batch = pa.record_batch({"image": [bytes(16 * MIB)]})
    sink, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        for _ in range(64):
            writer.write_batch(batch)
    return sink.getvalue()


def keys(count):
    return b"{" + b",".join(b'"%x":0' % number for number in range(count)) + b"}"


def bombs(camera):
    search, ingest = "/v1/searches", f"/v1/cameras/{camera}/sightings"
    yield "2 GB, in chunks", ingest, ARROW_STREAM, (bytes(MIB) for _ in range(2000))
    yield "too long", search, JSON, b" " * (65 * MIB)
    yield "deep lists", search, JSON, b"[" * (30 * MIB)
    yield "deep objects", ingest, JSON, b'{"a":' * 100_000
    yield "many objects", search, JSON, b"[" + b"{}," * (20 * MIB) + b"{}]"
    yield "many unknown keys", search, JSON, keys(1_900_000)
    yield "many unknown keys in a row", ingest, JSON, b'{"sightings":[%s]}' % keys(1_900_000)
    yield "many wrong items", search, JSON, b'{"embedding":[' + b'"a",' * 1_900_000 + b"0]}"
    yield "many rows", ingest, JSON, b'{"sightings":[' + b'{"time":1},' * 180_000 + b'{"time":1}]}'
    user = b'{"name":"a","role":"operator","cameras":[' + b"0," * 1_900_000 + b"0]}"
    yield "many wrong cameras", "/v1/users", JSON, user
    yield "a long number", search, JSON, b'{"budget":' + b"9" * (10 * MIB) + b"}"
    for side in (30_000, 8000):
        image = png_bomb(side)
        yield f"PNG of {side}", search, JSON, json.dumps({"image": image})
        yield (
            "PNG in a batch",
            ingest,
            JSON,
            json.dumps({"sightings": [{"time": 1, "image": image}]}),
        )
    yield "JPEG", search, JSON, b'{"image":"%s"}' % jpeg_bomb()
    yield "compressed Arrow", ingest, ARROW_STREAM, arrow_bomb()
    yield "a long sign-in", "/v1/session", JSON, b" " * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_bombs_are_refused_under_a_cap_on_memory_and_time(open_local):
    with open_local() as local, socket.create_server(("127.0.0.1", 0)) as listener:
        local.close()
        module, number = "tests.serve_app.access.capped_site", listener.fileno()
        server = subprocess.Popen(
            [sys.executable, "-m", module, local.folder.path, str(number)],
            pass_fds=[number],
            cwd=Path(__file__).parents[3],
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        headers = {"authorization": f"Bearer {local.token}", "x-crosscam-console": "1"}
        http = httpx.Client(base_url=url, headers=headers, timeout=120)
        for name, path, kind, content in bombs(local.cameras[0]):
            response = http.post(path, content=content, headers={"content-type": kind})
            assert response.status_code in (400, 413, 422), name
            assert len(response.json()["detail"]) < 300, name
        assert Client(url, local.token).search(photo_request(local.truth)).results
    finally:
        server.kill()
        server.wait()


def test_a_running_site_refuses_an_oversized_body(site):
    for headers, status in (({}, 401), ({"authorization": f"Bearer {site.token}"}, 413)):
        body = (bytes(MIB) for _ in range(80))
        response = httpx.post(f"{site.url}/v1/searches", content=body, headers=headers, timeout=60)
        assert response.status_code == status
