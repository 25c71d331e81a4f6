"""A file that fails in a watched folder is set aside by name, and the later ones are read."""

import pyarrow.parquet as pq

from crosscam import site_file
from crosscam.ingest import watching
from crosscam.records.provenance import with_backbone
from tests.camera.rows import rows
from tests.cluster.small_site import conditions, started, stored
from tests.waiting import wait_until


def test_a_failing_file_holds_up_no_other(folder, tmp_path, command, monkeypatch):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    site_file.add_camera(folder, "yard", {"source": {"folder": str(inbox), "settle_s": 0}})
    tables = {name: rows([n], camera="yard", images=False) for n, name in enumerate("abc")}
    tables["a"] = with_backbone(tables["a"], "other@1")
    for name, table in tables.items():
        pq.write_table(table, inbox / f"{name}.parquet")
    reader = watching.TableReader

    def failing(path, **options):
        if path.stem == "b":
            raise IndexError
        return reader(path, **options)

    with monkeypatch.context() as fault:
        fault.setattr(watching, "TableReader", failing)
        with started(folder) as site:
            wait_until(lambda: stored(site, "yard") == [2], timeout_s=10)
            wait_until(site.admin.conditions)
            shown = command(site, "status")
            assert "2 of its folder's files" in shown
            assert "b.parquet: reading it failed with IndexError" in shown

    with started(folder) as site:
        wait_until(lambda: "1 of its" in str(site.admin.conditions()))
        assert "a.parquet: " in command(site, "status")
        assert (stored(site, "yard"), conditions(site)) == ([1, 2], {("files_set_aside", "yard")})
        (inbox / "a.parquet").unlink()
        wait_until(lambda: not site.admin.conditions())
