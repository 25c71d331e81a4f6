"""What the drawn footage of `tests.ingest.scenes` leaves in a site."""

from tests.clips.stock import decoded
from tests.ingest.scenes import colour_of

START, START_S = "2026-06-01T10:00:00Z", 1_780_308_000.0


def sighting_of(site, colour, camera="a"):
    """Return the first sighting of the block of a colour."""
    found = site.admin.recent_sightings(camera, limit=200)
    return min((each for each in found if colour_of(each.image) == colour), key=lambda s: s.time)


def colours_in(pixels):
    pure = (pixels > 200) & (pixels.astype(int).sum(axis=2, keepdims=True) < 350)
    return {colour for colour in range(3) if pure[..., colour].sum() > 100}


def colours_on_disk(folder):
    """Return the blocks that any frame shows, of any file under a folder that holds video."""
    videos = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    starts = [(video, video.find(b"\x00\x00\x00\x01\x67\x64")) for video in videos]
    frames = [decoded(video[at:], format="h264") for video, at in starts if at >= 0]
    return {colour for each in frames for _, pixels in each for colour in colours_in(pixels)}
