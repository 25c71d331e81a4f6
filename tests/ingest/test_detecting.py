"""Real detectors on frames of every shape."""

from itertools import islice

import av
import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from pydantic import ValidationError

from benchmarks.footage_scores import Truth
from benchmarks.ingest_footage import SAMPLE
from crosscam.config import SiteConfig
from crosscam.errors import InputError
from crosscam.ingest.choosing import CropChooser
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.filming import with_stills
from crosscam.ingest.frames import Frame
from crosscam.ingest.snapshots import find_boxes
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import Video
from tests.ingest.scenes import film


def on_canvas(pixels, size):
    canvas = np.full((size[1], size[0], 3), 176, np.uint8)
    canvas[-pixels.shape[0] :, -pixels.shape[1] :] = pixels
    return canvas, np.tile(np.subtract(size, pixels.shape[1::-1]), 2)


@pytest.mark.parametrize("size", [(3840, 2160), (1080, 1920), (4096, 720)])
def test_distant_people_are_found_in_large_tall_and_wide_frames(shared, size):
    config, path = DetectorConfig(folder=shared / "models"), shared / "video/PETS09-S2L1.mp4"
    finder, chooser = TrackingFinder(load_detector(config), config), CropChooser(config)
    converters = {}
    with Video.open_file(path) as video:
        for frame, _ in islice(with_stills(video.frames(), 5, filming=False), 8):
            canvas, corner = on_canvas(frame.pixels(), size)
            large = Frame(0, frame.offset_s, 0, av.VideoFrame.from_ndarray(canvas), converters)
            assert not chooser.add(large, finder.find(large))
    truth = Truth.read(path.with_suffix(".txt"), 7)
    assert (
        len({truth.who(cut.offset_s, cut.box - corner) for cut in chooser.finish()} - {None}) == 3
    )


@pytest.fixture
def one_person(shared):
    with Video.open_file(shared / SAMPLE) as video:
        return next(frame for frame in video.frames() if frame.offset_s >= 10).pixels()


def test_a_narrow_picture_gives_the_box_of_the_wide_one(shared, one_person):
    config = DetectorConfig(folder=shared / "models")
    (wide,), (narrow,) = (find_boxes(p, config).boxes for p in (one_person, one_person[:, 330:574]))
    assert narrow + np.array([330, 0, 330, 0]) == pytest.approx(wide, abs=25)


def decoding(source, path):
    model = onnx.load(source)
    cells = np.array(
        [(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)], "f4"
    )
    for name, values in {"grid": cells[:, :2], "stride": cells[:, 2:]}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    model.graph.node[-1].output[0] = "raw"
    model.graph.node.extend(
        [
            make_node("Split", ["raw"], ["xy", "wh", "scores"], axis=2, split=[2, 2, 81]),
            make_node("Add", ["xy", "grid"], ["xy_cells"]),
            make_node("Mul", ["xy_cells", "stride"], ["centres"]),
            make_node("Exp", ["wh"], ["wh_cells"]),
            make_node("Mul", ["wh_cells", "stride"], ["sizes"]),
            make_node("Concat", ["centres", "sizes", "scores"], ["output"], axis=2),
        ]
    )
    onnx.save(model, path)
    return path


def test_yolox_finds_the_chosen_classes_whether_it_decodes_or_not(shared, one_person, tmp_path):
    def found(path, classes):
        detector = load_detector(DetectorConfig(kind="yolox", path=path, classes=classes))
        return detector.detect(one_person[::2, ::2]).boxes * 2

    plain = shared / "models/yolox_nano.onnx"
    (person,) = found(plain, ["car", "0"])
    assert person == pytest.approx([400, 15, 505, 405], abs=40)
    assert found(decoding(plain, tmp_path / "d.onnx"), ["0"])[0] == pytest.approx(person, abs=0.1)
    assert not len(found(plain, ["car", "bus", "truck"]))
    with pytest.raises(InputError, match="only 80 classes"):
        found(plain, [80])


def test_vehicle_classes_are_refused_on_a_person_site(open_site, ingest, tmp_path):
    cars = {"kind": "yolox", "path": "yolox.onnx", "classes": ["car"]}
    for settings in ({"detector": cars}, {"cameras": {"gate": {"detector": cars}}}):
        with pytest.raises(ValidationError, match="tells only people apart"):
            SiteConfig(retention="forever", backbone="0277", **settings)
        assert SiteConfig(retention="forever", backbone="vehicle", **settings)
    open_site(backbone="0277")
    path = film(tmp_path / "2026-06-01_10-00-00.mp4", [], 1)
    status, _, told = ingest(path, "--camera", "a", "--detector", "y.onnx", "--classes", "car")
    assert status == 1 and "tells only people apart" in told
