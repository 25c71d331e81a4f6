"""The tables of a gallery's file, in each format."""

from crosscam import notes
from crosscam.gallery import blobs, recordings

FORMAT = 4
FIRST = f"""
CREATE TABLE backbone (fingerprint TEXT NOT NULL, dimension INTEGER NOT NULL);
CREATE TABLE sightings (
    seq INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE, id TEXT NOT NULL, time REAL NOT NULL,
    arrival REAL NOT NULL, digest BLOB NOT NULL, image_bytes INTEGER NOT NULL,
    track TEXT, source TEXT, offset_s REAL, box TEXT
);
CREATE INDEX sightings_by_time ON sightings (time);
{blobs.create("vectors")};
{blobs.create("crops")};
{notes.create("progress")};
CREATE TABLE erased_keys (key INTEGER PRIMARY KEY);
CREATE TABLE erased_times (start REAL, end REAL, PRIMARY KEY (start, end))
"""
#: When a sighting arrived by the retention clock. `arrival` is what the wall clock read.
STAMP = "coalesce(steady, arrival)"
UPGRADES = {
    2: (
        "ALTER TABLE sightings ADD COLUMN steady REAL",
        f"CREATE INDEX sightings_by_stamp ON sightings ({STAMP})",
        # The start as the erasure gave it, on the corrected clock of its day.
        "ALTER TABLE erased_times ADD COLUMN asked REAL",
        notes.create(),
    ),
    3: recordings.UPGRADE,
    4: ("ALTER TABLE sightings ADD COLUMN frame_size TEXT",),
}
