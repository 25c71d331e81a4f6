import random
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from crosscam.config_file import parse_config
from crosscam.errors import InputError
from crosscam.playback import check_template, fill_template

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("path", "filled"),
    [
        ("/review?timestamp={camera}_{time}", "/review?timestamp=gate_1780315200"),
        ("/start/{start}/end/{end}/clip.mp4", "/start/1780315190/end/1780315220/clip.mp4"),
        ("/#/play?ms={time}000", "/#/play?ms=1780315200000"),
        ("?at={time:%Y%m%dT%H%M%SZ}", "?at=20260601T120000Z"),
        ("/a%20b?at={local_start:%d %H:%M:%S%z}", "/a%20b?at=01%2013%3A59%3A50%2B0200"),
    ],
)
def test_a_template_names_the_moment(path, filled):
    template = check_template(f"https://[::1]:8971{path}")
    assert (
        fill_template(template, "gate", NOON + 0.9, "Europe/Berlin")
        == f"https://[::1]:8971{filled}"
    )


def test_a_name_stays_one_value_whatever_it_holds():
    draw = random.Random(0)
    template = check_template("http://nvr/play?camera={camera}&at={time}")
    for _ in range(200):
        name = "".join(draw.choices([*"/?#&=%@+ \\\"'<é门", "{time}", "%41"], k=6))
        parts = urlsplit(fill_template(template, name, NOON, "UTC"))
        assert (parts.netloc, parts.path, parts.fragment) == ("nvr", "/play", "")
        assert parse_qs(parts.query) == {"camera": [name], "at": ["1780315200"]}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("javascript:hunter2({time})", "must start like"),
        ("rtsp://nvr/{time}", "must start like"),
        ("//nvr/{time}", "must start like"),
        ("http:///{time}", "must start like"),
        ("http://{camera}.nvr/{time}", "must start like"),
        ("http://nvr{time}", "must start like"),
        ("http://nvr:99999/{time}", "must start like"),
        ("http://ann:hunter2/x@nvr/{time}", "must start like"),
        ("http://ann:hunter2@nvr/{time}", "no user, password"),
        ("http://ann:1#hunter2@nvr/{time}", "no user, password"),
        ("http://nvr/?t={time}&user=ann&Password=hunter2", "no user, password"),
        ("http://nvr/{time}#access_token=hunter2", "no user, password"),
        ("http://nvr/?api-key=hunter2&t={time}", "no user, password"),
        ("http://nvr/a b/{time}", "%20"),
        ("http://nvr/{time", "%7B"),
        ("http://nvr/{{time}}", "%7B"),
        ("http://nvr/{hunter2}", "placeholders are"),
        ("http://nvr/{time.__class__}", "placeholders are"),
        ("http://nvr/{local_time}", "placeholders are"),
        ("http://nvr/{time:%c}", "placeholders are"),
        ("http://nvr/{camera}", "needs the moment"),
        ("http://nvr/" + "{time}" * 400, "over 2,000"),
    ],
)
def test_an_unsafe_template_is_refused_and_not_repeated(template, message, tmp_path):
    text = (
        f"retention: forever\nbackbone: colour\ncameras:\n  gate:\n    playback_url: '{template}'"
    )
    with pytest.raises(InputError, match=rf"cameras\.gate\.playback_url: .*{message}") as refusal:
        parse_config(text, tmp_path / "site.yaml")
    assert "hunter2" not in str(refusal.value)
