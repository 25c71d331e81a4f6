import csv
import hashlib
import io
import json
import zipfile
from html.parser import HTMLParser

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crosscam.cases.export import write_export


def unpack(case):
    file, key = io.BytesIO(), Ed25519PrivateKey.generate()
    write_export(file, case, exported_by="bob", key=key, read_clip=None, scratch=None, blur=True)
    archive = zipfile.ZipFile(file)
    files = {name: archive.read(name) for name in archive.namelist()}
    return files, list(csv.DictReader(io.StringIO(files["matches.csv"].decode("utf-8-sig"))))


def parse(report):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [*dict(attributes)]))
    parser.handle_data = texts.append
    parser.feed(report.decode())
    return tags, texts


def test_the_zip_holds_crops_times_versions_and_hashes(make_case):
    case = make_case()
    files, (row,) = unpack(case)
    del files["SHA256SUMS.sig"]
    sums = dict(line.split()[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    record = json.loads(files["case.json"])
    assert files[record["query"]["file"]] == case.query_image
    assert record["exported"]["by"] == "bob"
    for match in (row, record | record["matches"][0]):
        assert files[match["file"]] == case.matches[0].image
        assert match["sha256"] == sums[match["file"]]
        assert match["time_utc"] == "2026-07-01T12:00:00.000+00:00"
        assert match["time_local"] == "2026-07-01T14:00:00.000+02:00"
        assert (match["fingerprint"], match["model_version"]) == ("f00d", "v7")
    assert {"2026-07-01 14:00:00", "2026-07-01 12:00:00 UTC", "v7"} < set(
        parse(files["report.html"])[1]
    )


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *[(text, text) for text in ("../x", "<b>", "Tor Süd", '"><script>1</script>', "{{ 7*7 }}")],
        *[(text, "'" + text) for text in ("=1+1", "+1", "-1+1", "@SUM(1)", "\t=1+1")],
        ('a",\n=1', 'a",\n=1'),
    ],
)
def test_names_and_reasons_stay_text(make_case, text, cell):
    plain, _ = unpack(make_case())
    files, (row,) = unpack(make_case(text))
    assert files.keys() == plain.keys()
    assert {row[name] for name in ("camera", "id", "source", "track", "title", "reason")} == {cell}
    assert json.loads(files["case.json"])["matches"][0]["camera"] == text
    tags, texts = parse(files["report.html"])
    assert tags == parse(plain["report.html"])[0]
    assert text in texts


def test_matches_with_no_picture_or_an_unreadable_one_are_exported(make_case):
    case = make_case()
    case.query_image, case.matches[0].image = b"not a picture", None
    files, (row,) = unpack(case)
    assert (files["query.bin"], row["file"]) == (b"not a picture", "")
