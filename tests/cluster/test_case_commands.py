"""`crosscam cases`, with cases of today and of release 0.1.0, and through a backup."""

import io
import tarfile
import zipfile
from pathlib import Path

from crosscam.client.models import Answers
from crosscam.site_folder import SiteFolder
from tests.cases.steps import START, answered, copies_on_disk, exported, refs
from tests.clips.stock import store_visit
from tests.cluster.small_site import conditions, started


def save_key(command, site, path):
    path.write_text(command(site, "cases", "key").partition("Fingerprint")[0])
    return path


def test_a_case_is_added_to_exported_and_verified_after_a_restore(crosscam, command, tmp_path):
    folder, restored = SiteFolder(tmp_path / "site"), SiteFolder(tmp_path / "restored")
    crosscam("init", folder.path, "--backbone", "colour", "--camera", "door")
    out = tmp_path / "case.zip"
    with started(folder, clips="7 days") as site:
        query = store_visit(site, "door", START, seconds=1)
        bare = store_visit(site, "door", START + 60, video=False)
        case_id = command(
            site, "cases", "save", answered(site.admin, query), "--title", "A"
        ).split()[0]
        search_id = command(site, "cases", "reopen", case_id).split()[0]
        site.admin.answer(search_id, Answers(confirm=refs(bare)))
        added = command(site, "cases", "add", case_id, search_id)
        assert "saved: 3. Visits with video: 1." in added
        assert "'door' at 2026-05-28 20:27:41 UTC" in added
        assert command(site, "cases", "fetch", case_id) == added
        command(site, "cases", "note", case_id, 1, "Red coat")
        assert "no visit 2" in command(site, "cases", "note", case_id, 2, "x", status=1)
        assert command(site, "cases", "show", case_id).count("Red coat") == 2
        key = save_key(command, site, tmp_path / "site.pub")
        crosscam("backup", folder.path, tmp_path / "backup")
        command(site, "cases", "delete", case_id)
        out.write_bytes(b"earlier")
        assert "no case" in command(site, "cases", "export", case_id, "--out", out, status=1)
        assert (out.read_bytes(), list(tmp_path.glob(".*"))) == (b"earlier", [])

    for target in (restored, folder):
        crosscam("restore", tmp_path / "backup", target.path)
    with started(folder) as site:
        site.housekeeper.expire()
        assert copies_on_disk(site) == []
    with started(restored) as site:
        command(site, "cases", "export", case_id, "--out", out)
        (restored.cloud_dir / "signing-key.pem").unlink()
        assert "from a backup" in command(site, "cases", "export", case_id, "--out", out, status=1)
        assert ("damaged", "signing key") in conditions(site)
    assert out.stat().st_mode & 0o077 == 0
    assert "route.mp4" in zipfile.ZipFile(out).namelist()
    assert "Verified: all 9 files" in crosscam("cases", "verify", out, "--key", key)
    crosscam("cases", "verify", out, status=2)
    assert "not a site's public key" in crosscam("cases", "verify", out, "--key", out, status=1)
    out.write_bytes(out.read_bytes().replace(b"ftyp", b"ftyq", 1))
    assert "query-1.mp4' was changed" in crosscam("cases", "verify", out, "--key", key, status=1)


def test_cases_of_the_first_release_open_export_and_reopen(crosscam, command, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "cases/format_1/saved.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder, old, new = SiteFolder(tmp_path / "site"), tmp_path / "case.zip", tmp_path / "new.zip"
    crosscam("users", "recover", folder.path)
    with started(folder) as site:
        client, key = site.admin, save_key(command, site, tmp_path / "site.pub")
        assert "0.1.0 made it" in crosscam("cases", "verify", old, "--key", key, status=1)
        photo, stored = client.cases()
        files, _ = exported(client, photo.case_id)
        with zipfile.ZipFile(old) as before:
            for name in before.namelist():
                if name.startswith(("crops/", "query")):
                    assert files[name] == before.read(name)
            lines = zip(io.BytesIO(files["matches.csv"]), before.open("matches.csv"), strict=True)
            assert all(line.startswith(earlier.strip()) for line, earlier in lines)
        assert b"Confirmed by</dt><dd>Not recorded" in files["report.html"]

        for case in (photo, stored):
            reply = client.reopen_case(case.case_id)
            client.answer(reply.search_id, Answers(confirm=[reply.results[0].ref]))
            assert client.add_to_case(case.case_id, reply.search_id).match_count == 3
            whole = client.get_case(case.case_id)
            assert [change.action for change in whole.history] == ["save", "add"]
            assert {match.provenance.correction_s for match in whole.matches} == {-100}
            client.download_case(case.case_id, new)
            assert "Verified" in crosscam("cases", "verify", new, "--key", key)
