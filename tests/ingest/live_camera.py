"""A real RTSP camera that a block passes every few seconds, and what a site made of the passes."""

import math
import os
import shutil
import ssl
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice

import numpy as np
import onnx
import pytest

from benchmarks.ingest_footage import Publisher, RtspServer
from crosscam.client.models import SearchRequest
from crosscam.images import encode_jpeg
from tests.ingest.scenes import PASS_S, RED, film, picture

PASSWORD = "hunter2secret"
PERIOD_S, ENTERS_S = 6.0, 1.5

# A YOLOX whose first cell gives one box around the bright columns, whenever there are any.
DETECTOR = """
<ir_version: 8, opset_import: ["" : 17]>
bright (float[1, 3, 64, 64] frame) => (float[1, 84, 6] cells) <float level = {190}> {
    columns = ReduceMax <axes = [1, 2], keepdims = 0> (frame)
    excess = Sub (columns, level)
    bright = Sigmoid (excess)
    found = ReduceMax <keepdims = 0> (bright)
    sharp = Mul (bright, level)
    weights = Softmax (sharp)
    middle = MatMul (weights, places)
    shift = Mul (middle, across)
    moved = Add (box, shift)
    cells = Mul (moved, found)
}
"""


def write_detector(path):
    model = onnx.parser.parse_model(DETECTOR)
    box, across = np.zeros((2, 1, 84, 6))
    box[0, 0], across[0, 0, 0] = (0, 2.9, math.log(2.5), math.log(3.5), 1, 1), 1 / 8
    for name, values in {"box": box, "across": across, "places": np.arange(64)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, path)
    return path


def require_mediamtx():
    if not shutil.which("mediamtx"):
        assert not os.environ.get("CI"), "CI must have mediamtx on PATH"
        pytest.skip("mediamtx is not on PATH")


@contextmanager
def mjpeg_camera(draw, tls=None, frames=None):
    """Yield the host and port of an HTTP camera that shows `draw(number)` 50 times a second."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if "wrong" in self.path:
                return self.send_error(401)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=cut")
            self.end_headers()
            with suppress(OSError):
                for number in islice(count(), frames):
                    image = encode_jpeg(draw(number))
                    head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}\r\n"
                    self.wfile.write(head.encode() + b"\r\n" + image + b"\r\n")
                    if closed.wait(0.02):
                        return

        def log_message(self, *_):
            pass

    closed = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            closed.set()
            server.shutdown()


class LiveCamera(ExitStack):
    def __init__(self, folder, host="127.0.0.1"):
        super().__init__()
        require_mediamtx()
        server = RtspServer(folder, PASSWORD, host)
        self.url = server.url("door")
        footage = film(folder / "passes.mp4", [(ENTERS_S, RED)], PERIOD_S)
        self._publisher = Publisher(footage, self.url, loop=True)
        server.start()
        self.callback(server.kill)
        self._publisher.start()
        self.callback(self._publisher.stopping.set)

    def span(self, number):
        start = self._publisher.began + number * PERIOD_S + ENTERS_S
        return start, start + PASS_S

    def pass_at(self, time_s):
        return int((time_s - self._publisher.began) // PERIOD_S)

    def passes(self, start, end):
        """Return the numbers of the passes that lie wholly in a period."""
        numbers = range(self.pass_at(start), self.pass_at(end) + 1)
        return [n for n in numbers if start <= self.span(n)[0] and self.span(n)[1] <= end]

    def search(self, client, camera):
        """Return the tracks that a search finds of each pass, and the gaps that it names."""
        photo = encode_jpeg(picture(1, [(0, RED)]))
        reply = client.search(SearchRequest(image=photo, cameras=[camera], budget=1000))
        client.close_search(reply.search_id)
        assert len(reply.results) < 1000
        assert len({each.time for each in reply.results}) == len(reply.results), "a crop is doubled"
        tracks = defaultdict(set)
        for result in reply.results:
            tracks[self.pass_at(result.time.timestamp())].add(result.track)
        return tracks, [(gap.start.timestamp(), gap.end.timestamp()) for gap in reply.not_recording]
