"""`crosscam users`, `audit` and `cases`."""

import hashlib
import json
import shlex
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from cluster.cli import build
from crosscam.access.credentials import digest
from crosscam.client.client import Client
from crosscam.client.models import Answers
from crosscam.errors import ConflictError, CredentialError, InputError
from tests.local_site import photo_request
from tests.waiting import wait_until

app = build(["users", "audit", "cases"])


def run(folder, line):
    env = {"CROSSCAM_SITE": str(folder.path)}
    result = CliRunner().invoke(app, shlex.split(line), env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def is_refused(client):
    try:
        client.me()
    except CredentialError:
        return True
    return False


def test_a_user_from_first_token_to_removal(site):
    token = run(site.folder, f"users add cli-ann --camera {site.cameras[0]}")
    ann = Client(site.url, token)
    assert [camera.name for camera in ann.cameras()] == site.cameras[:1]
    run(site.folder, "users change cli-ann --role ingest")
    wait_until(lambda: ann.me().role == "ingest")
    second = json.loads(run(site.folder, "users token cli-ann --json"))
    assert second["id"] in run(site.folder, "users list")
    run(site.folder, f"users revoke cli-ann {second['id']}")
    wait_until(lambda: is_refused(Client(site.url, second["token"])))
    run(site.folder, "users remove cli-ann")
    wait_until(lambda: is_refused(ann))
    assert run(site.folder, "users link").startswith(f"{site.url}/console/#code=")
    with pytest.raises(InputError, match="'admin', 'operator'"):
        run(site.folder, "users add bob --role boss")

    logs = [
        file for file in site.folder.run_dir.rglob("*") if file.suffix in (".log", ".out", ".err")
    ]
    assert logs
    for secret in (token, second["token"], site.token):
        assert not [file for file in logs if secret.encode() in file.read_bytes()]


def test_a_case_is_saved_exported_and_its_hash_audited(site, tmp_path):
    client, out = site.client(), tmp_path / "case.zip"
    first = client.search(photo_request(site.truth))
    client.answer(first.search_id, Answers(confirm=[first.results[0].ref]))
    case_id = run(site.folder, f"cases save {first.search_id} --title '[b]Lost'")
    assert "[b]Lost" in run(site.folder, "cases list")
    assert [match.id for match in client.get_case(case_id).matches] == [first.results[0].id]
    run(site.folder, f"cases export {case_id} --out {out}")
    digest = hashlib.sha256(out.read_bytes()).hexdigest()
    assert digest in run(site.folder, "audit --action 'export case' --last 1")
    run(site.folder, f"cases delete {case_id}")
    assert case_id not in run(site.folder, "cases list")


def test_a_stopped_site_gives_a_new_token_and_shows_tampering(local):
    local.folder.token_file.unlink()
    run(local.folder, f"users recover {local.folder.path}")
    token = local.folder.token_file.read_text().strip()
    assert local.stores.users.find(digest(token), "token").name == "admin"
    log = json.loads(run(local.folder, "audit --json"))
    assert [entry["action"] for entry in log["entries"]] == ["recover token"]
    with closing(sqlite3.connect(local.folder.cloud_dir / "site.sqlite")) as sql:
        sql.executescript("DROP TRIGGER no_removal; DELETE FROM entries")
    with pytest.raises(ConflictError, match="cut short"):
        run(local.folder, f"audit --known-hash {log['hash']}")
