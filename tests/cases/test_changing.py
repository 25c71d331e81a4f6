"""Reopening a case and adding to it, its notes, and its history."""

import base64
import math

import pytest

from crosscam import site_file
from crosscam.client.models import Answers, SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.errors import ConflictError, ForbiddenError, NotFoundError
from tests.camera.rows import on_disk
from tests.cases.steps import START, answered, copies_on_disk, exported, refs, three_visits
from tests.clips.stock import store_visit


def verdicts(client, search_id):
    return {result.id: result.verdict for result in client.get_search(search_id).results}


def test_a_reopened_case_keeps_its_answers_and_is_added_to(filmed):
    ann, bob = filmed.user("ann"), filmed.user("bob")
    query, yard, stranger = three_visits(filmed, seconds=1)
    first = answered(ann, query, [yard], [stranger])
    case_id = ann.save_case(first, "Route").case_id
    ann.close_search(first)
    ann.share_case(case_id, ["bob"])
    later = store_visit(filmed, "yard", START + 900, seconds=1)

    reply = bob.reopen_case(case_id)
    assert (reply.round, {each.id for each in reply.results}) == (2, {*query.ids, *later.ids})
    search = bob.get_search(reply.search_id)
    kept = dict.fromkeys(yard.ids, "confirmed") | dict.fromkeys(stranger.ids, "rejected")
    assert {each.id: each.verdict for each in search.results if each.round == 1} == kept
    assert all(each.image for each in search.results)
    assert (search.case_id, search.query) == (case_id, ann.get_case(case_id).query)

    bob.answer(reply.search_id, Answers(confirm=refs(later)))
    with pytest.raises(ConflictError, match="add to that case"):
        bob.save_case(reply.search_id, "Another")
    with pytest.raises(ConflictError, match="only a search that reopened"):
        bob.add_to_case(case_id, answered(bob, query))
    for _ in ("once", "repeated"):
        assert bob.add_to_case(case_id, reply.search_id).clip_count == 3
    visit = ann.get_case(case_id).matches[-1].visit
    for text in ("Carries a bag", "Carries a bag", "=<b>Two bags"):
        bob.note_visit(case_id, visit, text)
    with pytest.raises(NotFoundError, match="no visit"):
        bob.note_visit(case_id, "other", "text")

    files, record = exported(ann, case_id, blur=False)
    assert [match["confirmed_by"] for match in record["matches"]] == ["ann"] * 3 + ["bob"] * 3
    assert [(change["user"], change["action"]) for change in record["history"]] == [
        *[("ann", "save"), ("ann", "share")],
        *[("bob", "add"), ("bob", "note"), ("bob", "note")],
    ]
    assert record["history"][2]["text"].startswith("Added 3 crops at yard, 2026-05-28 22:40:10")
    assert b"'=<b>Two bags" in files["matches.csv"]
    assert b"=&lt;b&gt;Two bags" in files["report.html"]
    ann.delete_case(case_id)
    assert reply.search_id not in [each.search_id for each in bob.searches()]


def test_two_searches_do_not_undo_each_other_and_only_the_owner_removes(filmed):
    ann, bob = filmed.user("ann"), filmed.user("bob")
    query, yard, door = three_visits(filmed, seconds=1)
    case_id = ann.save_case(answered(ann, query, [yard]), "Route").case_id
    ann.share_case(case_id, ["bob"])
    hers, his = (client.reopen_case(case_id).search_id for client in (ann, bob))
    bob.answer(his, Answers(confirm=refs(door), undo=refs(yard)))
    with pytest.raises(ForbiddenError, match="only ann or an admin"):
        bob.add_to_case(case_id, his)
    bob.answer(his, Answers(confirm=refs(yard)))
    assert bob.add_to_case(case_id, his).match_count == 6

    ann.answer(hers, Answers(reject=refs(yard)))
    ann.add_to_case(case_id, hers)
    case = ann.get_case(case_id)
    assert [match.id for match in case.matches] == door.ids
    assert case.history[-1].text.startswith("Removed 3 crops at yard")
    assert len(copies_on_disk(filmed)) == len(case.clips) == 2
    assert filmed.admin.erase(EraseRequest(sightings=refs(yard), dry_run=True)).cases == []


@pytest.mark.parametrize("end", ["expired", "erased", "removed"])
def test_a_case_reopens_when_its_cameras_no_longer_have_its_sightings(open_site, end):
    with open_site() as site:
        query, yard, stranger = three_visits(site, video=False)
        case_id = site.admin.save_case(answered(site.admin, query, [yard], [stranger]), "A").case_id
        if end == "expired":
            for name in site.cameras:
                site.camera(name).gallery.expire(math.inf)
        else:
            site.offline.add("yard")
            site.admin.erase(EraseRequest(sightings=refs(query, yard, stranger)))
            site.offline.clear()
        if end == "removed":
            site_file.remove_camera(site.folder, "yard")
            site.reload()
        client, later = site.admin, store_visit(site, "door", START + 900, video=False)

        search_id = client.reopen_case(case_id).search_id
        site.housekeeper.expire()
        assert verdicts(client, search_id) == dict.fromkeys(yard.ids, "confirmed") | dict.fromkeys(
            later.ids
        )
        assert client.get_search(search_id).query_image == client.get_case(case_id).query_image
        client.answer(search_id, Answers(confirm=refs(later)))
        site.housekeeper.deliver_erasures()
        assert client.add_to_case(case_id, search_id).match_count == 6
        if end != "expired":
            assert site.stores.confirmations.trails() == []


def test_a_photos_case_reopens_under_another_backbone_and_keeps_no_strangers_crop(filmed):
    client, (query, yard, _) = filmed.admin, three_visits(filmed, video=False)
    photo = client.sighting("door", query.ids[0]).image
    first = client.search(SearchRequest(image=photo, cameras=["yard"], budget=2))
    client.answer(first.search_id, Answers(reject=[each.ref for each in first.results]))
    case_id = client.save_case(first.search_id, "Photo").case_id
    crops = [base64.b64encode(each.image)[-60:] for each in first.results]
    assert on_disk(filmed.folder.cloud_dir, crops) == []
    fingerprint = client.site().fingerprint
    with filmed.stores.database.writing() as sql:
        sql.execute("UPDATE contents SET json = replace(json, ?, 'x')", (fingerprint,))
    (rest,) = client.reopen_case(case_id).results
    assert {rest.id, *(each.id for each in first.results)} == set(yard.ids)


def test_a_descriptions_case_reopens_after_its_matches_are_gone(filmed):
    client, (query, yard, door) = filmed.admin, three_visits(filmed, video=False)
    first = client.search(SearchRequest(description={"top": "red"}))
    client.answer(first.search_id, Answers(confirm=refs(yard), reject=refs(door)))
    case_id = client.save_case(first.search_id, "Red").case_id
    client.erase(EraseRequest(sightings=refs(yard)))
    assert {each.id for each in client.reopen_case(case_id).results} == set(query.ids)
