"""`crosscam search` with a description, and with sightings that arrive meanwhile."""

import pytest

from crosscam.site_folder import SiteFolder
from tests.cluster.small_site import started
from tests.colours.outfits import walkers


@pytest.fixture
def street(crosscam, tmp_path):
    crosscam("init", tmp_path / "s", "--backbone", "colour", "--camera", "gate", "--camera", "pier")
    with started(SiteFolder(tmp_path / "s")) as site:
        site.admin.add_sightings("gate", walkers(tops=["red", "grey", "white"]))
        yield site


def test_a_description_is_resumed_and_takes_in_what_has_arrived(command, street):
    printed = command(
        street, "search", "--top", "gray", "--bottom", "blue", "--budget", 1, "--keep"
    )
    assert "grey-blue-0" in printed and "Confirm a result" in printed
    resume = ("search", "--resume", printed.split("Search ")[1].split()[0])
    street.admin.add_sightings("pier", walkers(1, tops=["grey"]))
    street.admin.add_sightings("pier", walkers(1, tops=["red"], hour=23, infrared=True))
    printed = command(street, *resume)
    assert "8 sightings have arrived since" in printed and "Give --refresh" in printed
    assert "pier" not in printed
    street.offline.add("gate")
    assert ", not counting gate. Give" in command(street, *resume)
    street.offline.clear()
    printed = command(street, *resume, "--refresh")
    assert "grey-blue-1" in printed and "No colour at times" in printed
    assert "own query" in command(street, *resume, "--only", "gate", status=1)
    assert "'pink' or 'brown'" in command(street, "search", "--top", "teal", status=1)
    assert "give one of" in command(street, *resume, "--top", "red", status=1)


def test_an_exhausted_search_offers_what_came_while_it_asked(command, street, monkeypatch):
    answers = ["", "t", ""]

    def prompt(*_, **__):
        if len(answers) == 3:
            street.admin.add_sightings("pier", walkers(1, tops=["red"], bottoms=["blue"]))
        return answers.pop(0)

    monkeypatch.setattr("typer.prompt", prompt)
    printed = command(street, "search", "--top", "red", "--ask")
    assert "1 sighting has arrived" in printed and "red-blue-1" in printed.split("Round 2")[1]
    assert answers == []
