import io
from datetime import UTC, datetime

import pytest
from PIL import Image

from crosscam.cases.store import StoredCase
from crosscam.client.models import Cost, Result
from crosscam.client.open_search_models import QueryInfo
from crosscam.client.wire import SightingRef
from tests.cases.steps import filmed_folder
from tests.local_site import LocalSite

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def picture(colour):
    file = io.BytesIO()
    Image.new("RGB", (16, 32), colour).save(file, "JPEG")
    return file.getvalue()


@pytest.fixture
def make_case():
    def make(text="gate", case_id="one"):
        """A case of ann's in which every text that a user can set is `text`."""
        match = Result(
            **dict.fromkeys(["camera", "id", "visit", "source", "track"], text),
            **dict.fromkeys(["round", "rank", "score", "offset_s"], 1),
            time=NOON,
            image=picture("red"),
        )
        source = SightingRef(camera="door", id="q")
        return StoredCase(
            **dict.fromkeys(["title", "note", "reason", "site"], text),
            case_id=case_id,
            owner="ann",
            searched_by="ann",
            shared_with=[],
            saved=NOON,
            search_id="s",
            query=QueryInfo(
                kind="sighting",
                sighting=source,
                camera="door",
                time=NOON,
                cameras=[text],
                strategy="default",
                budget=24,
            ),
            cost=Cost(),
            simulated=False,
            zone="UTC",
            backbone="colour",
            fingerprint="f00d",
            model_version="v7",
            query_image=picture("blue"),
            matches=[match],
            match_count=1,
            zones={text: "Europe/Berlin"},
        )

    return make


@pytest.fixture
def open_site(tmp_path):
    """`open_site(**settings)` serves a site that keeps clips."""
    folder = filmed_folder(tmp_path)
    return lambda **changes: LocalSite(folder, None, **changes)


@pytest.fixture
def filmed(open_site):
    with open_site() as site:
        yield site
