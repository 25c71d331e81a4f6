"""Tracks in the forms that trackers, people and spreadsheets write."""

from fractions import Fraction

import pytest

from crosscam.errors import InputError
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.mot_text import read_tracks
from crosscam.ingest.video import Video
from tests.ingest.recorder_files import encode, numbered

GOOD = "1,7,30.5,4,20,40,0.9,-1,-1,-1\n3,7,32.5,4,20,40,0.9,-1,-1,-1\n"
BOXES = [[(7, (30.5, 4, 50.5, 44))], [], [(7, (32.5, 4, 52.5, 44))]]
CORNERS = "1,7,30.5,4,50.5,44\n3,7,32.5,4,52.5,44\n"


@pytest.fixture
def boxes_of(tmp_path):
    def find(text, **video):
        (tmp_path / "tracks.txt").write_text(text, newline="")
        finder = MotFinder(tmp_path / "tracks.txt")
        with Video.open_file(encode(tmp_path / "a.mp4", numbered(3), **video)) as file:
            return [[(s.track, s.box) for s in finder.find(frame)] for frame in file.frames()]

    return find


FORMS = {
    "good": GOOD,
    "header": "frame,id,x,y,w,h,conf\n" + GOOD,
    "MOT's header": "# frame, id, bb_left, bb_top, bb_width, bb_height, conf, x, y, z\n" + GOOD,
    "other order": "ID;Class;Frame;W;H;X;Y\n7;person;1;20;40;30.5;4\n7;person;3;20;40;32.5;4\n",
    "corners with a header": "frame,track_id,x1,y1,x2,y2\n" + CORNERS,
    "centres with a header": "frame id cx cy w h\n1 7 40.5 24 20 40\n3 7 42.5 24 20 40\n",
    "label last": GOOD.replace("-1,-1,-1", "person"),
    "label first": GOOD.replace(",7,", ",7,person,"),
    "semicolons": "sep=;\n" + GOOD.replace(",", ";") + ";;;;;\n",
    "quotes": '"' + GOOD.replace(",", '","').replace("\n", '"\r\n"')[:-1],
    "decimal commas": GOOD.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": GOOD.replace(",", " ").replace(".", ","),
    "frames from 0": GOOD.replace("1,7", "0,7").replace("3,7", "2,7"),
    "title": "\ufeffTracks of 1 June,,,,,\n,,,,,\n" + GOOD.replace("\n", "\r"),
    "no confidence": GOOD.replace("0.9", "n/a", 1).replace("0.9", ""),
    "ignored line": GOOD + "2,8,1,1,9,9,0,1,1\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_boxes(boxes_of, form):
    assert boxes_of(FORMS[form]) == BOXES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no lines"),
        ("frame,id,x,y,w,h\n", "holds no lines"),
        (CORNERS, "seem to give corners"),
        ("1,7,2,2,10,22\n2,7,12,2,20,22\n3,7,24,2,32,22\n", "seem to give corners"),
        (GOOD.replace("30.5", ""), "line 1: left is empty"),
        (GOOD.replace("1,7", ",7"), "line 1: frame is empty"),
        (GOOD.replace("32.5", "NaN"), "line 2: left 'NaN' is not a plain number"),
        (GOOD + "4,7,3\n", "line 3: top is empty"),
        (GOOD.replace(",7,", ",-1,"), "line 1 has no track id"),
        ("1,7,30,5,4,5,20,5,40,5,1\n", "line 1 seems to have decimal commas"),
        ("1,7,0.5,0.1,0.2,0.8\n", "fractions of the frame"),
        (GOOD.replace("0.9", "0"), "every line has a confidence of 0"),
        ("frame,id,x,y,a,b\n" + GOOD, "header must name"),
    ],
)
def test_doubtful_tracks_are_refused_with_the_cause(boxes_of, text, cause):
    with pytest.raises(InputError, match=f"tracks.txt: .*{cause}"):
        boxes_of(text)


def test_boxes_follow_oblong_pixels(boxes_of):
    assert boxes_of(GOOD, aspect=Fraction(2))[0] == [(7, (61, 4, 101, 44))]


def test_a_stray_frame_0_moves_no_other_frame(tmp_path):
    path = tmp_path / "tracks.txt"
    path.write_text("".join(f"{frame},1,5,5,9,9,1\n" for frame in (0, 41, 42)))
    assert read_tracks(path).frames.tolist() == [0, 41, 42]
    assert MotFinder(path).skipped_boxes == 1
