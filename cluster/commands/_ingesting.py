"""The work of `crosscam ingest`, kept apart so that `--help` imports none of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster.commands._importing import Importer, Placed
from cluster.commands._ingest_options import IngestOptions, Split
from cluster.commands._output import note, progress
from crosscam.client.client import Client
from crosscam.errors import ConflictError, InputError, NotFoundError, TooLargeError
from crosscam.ingest.crop_files import read_crop_files
from crosscam.ingest.exports import Export, Found
from crosscam.ingest.folders import files_under, is_image, is_recording, is_table
from crosscam.ingest.path_patterns import PathPattern
from crosscam.ingest.sending import Sender, Totals
from crosscam.ingest.starts import PathReader
from crosscam.records.tables import TableReader
from crosscam.records.validation import SPLITS, Checked
from crosscam.times import parse_time, zone_of

IMAGE_BATCH_ROWS = 256
EMBEDDING_BATCH_ROWS = 4096


class Ingest:
    """One run of the command."""

    def __init__(self, client: Client, options: IngestOptions) -> None:
        self._client, self._options = client, options
        if options.zone:
            zone_of(options.zone)
        cameras = client.cameras()
        self._zones = {camera.name: options.zone or camera.zone for camera in cameras}
        self._masked = {camera.name for camera in cameras if camera.masks}
        if options.camera is not None and options.camera not in self._zones:
            raise NotFoundError(
                f"the site has no camera {options.camera!r}: add it with `crosscam camera add`"
            )
        self.totals = Totals()
        self.placed: list[Placed] = []
        self._alone = False
        self._readers: dict[Path, TableReader] = {}

    def run(self, inputs: list[Path]) -> None:
        """Send each input in turn. Among several, one that cannot be read holds up no other."""
        options = self._options
        tables, images, recordings = self._sorted(inputs)
        self._alone = len(inputs) == len(tables) + len(images) + len(recordings) == 1
        if options.start and (tables or not self._alone):
            raise InputError("--start is for one video or image; others have their own times")
        if options.tracks and not (recordings and self._alone):
            raise InputError("--tracks is for one video: the one that was tracked")
        if (options.dry_run or options.replace) and (tables or images):
            raise InputError("--dry-run and --replace are for recordings only")
        if images and options.camera is None:
            raise InputError(f"{images[0]}: say which camera it is from, with --camera")
        self._send_recordings(recordings)
        for path in tables:
            with self._going_on(path):
                self._send_table(path)
        if images and options.camera:
            self._send_images(images, options.camera)

    def _sorted(self, inputs: list[Path]) -> tuple[list[Path], list[Path], list[Found]]:
        """Return the tables, the images and the recordings that the inputs are or hold."""
        tables: list[Path] = []
        images: list[Path] = []
        recordings: list[Found] = []
        for path in inputs:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
            if path.is_file():
                if is_recording(path):
                    recordings.append(Found(path, Path(path.name)))
                else:
                    (images if is_image(path) else tables).append(path)
            elif self._holds_sightings(path):
                tables.append(path)
            else:
                files = list(files_under(path, self._refuse_folder))
                named = Path(path.resolve().name)
                found = [Found(f, named / f.relative_to(path)) for f in files if is_recording(f)]
                # Beside recordings they are snapshots, and beside a table they are its own.
                crops = [] if found or any(map(is_table, files)) else list(filter(is_image, files))
                if not (found or crops):
                    tables.append(path)
                elif others := len(files) - len(found) - len(crops):
                    note(f"{path}: passed over {others:,} files that are not recordings or crops")
                recordings += found
                images += crops
        return tables, images, recordings

    def _holds_sightings(self, folder: Path) -> bool:
        """Return whether a folder is a data set, or has one table of crops or embeddings."""
        with suppress(InputError):
            self._readers[folder] = self._reader(folder)
            return bool({"image", "embedding"} & set(self._readers[folder].columns))
        return False

    def _reader(self, path: Path) -> TableReader:
        camera, day_first = self._options.camera, self._options.day_first
        return TableReader(path, camera=camera, zone=self._zones, day_first=day_first)

    def _refuse_folder(self, error: OSError) -> None:
        self.totals.refuse_file(Path(error.filename), error.strerror)

    @contextmanager
    def _going_on(self, path: Path) -> Iterator[None]:
        """Refuse a file that fails, by name. If it is the only input, that ends the command."""
        try:
            yield
        except (InputError, TooLargeError, ConflictError) as error:
            if self._alone:
                raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
            self.totals.refuse_file(path, error)

    def _send_recordings(self, files: list[Found]) -> None:
        options = self._options
        reader = PathReader(
            PathPattern(options.pattern) if options.pattern else None, options.day_first
        )
        export = Export(files, reader, self._zones, options.channels, options.camera, options.start)
        importer = Importer(self._client, options, export, self.totals)
        self.placed = importer.placed
        for number, file in enumerate(files, start=1):
            with self._going_on(file.path):
                importer.take(file, f"{number}/{len(files)} " if len(files) > 1 else "")

    def _sender(self, on_done: Callable[[int], None]) -> Sender:
        return Sender(self._client, set(self._zones), self.totals, on_done)

    def _send_cut(self, sender: Sender, batch: Checked) -> None:
        """Send crops that were cut elsewhere, and say once that a camera's masks miss them."""
        for camera in sorted(self._masked & set(batch.table["camera"].unique().to_pylist())):
            self._masked.remove(camera)
            note(f"{camera} has masks, but ready-cut crops cannot be masked: they go as they are")
        sender.send(batch)

    def _send_table(self, path: Path) -> None:
        options = self._options
        reader = self._readers.pop(path, None) or self._reader(path)
        if not len(reader):
            raise InputError(f"{path}: it holds no sightings")
        if not {"image", "embedding"} & set(reader.columns):
            raise InputError(f"{path}: it needs an 'image' or an 'embedding' column")
        size = IMAGE_BATCH_ROWS if "image" in reader.columns else EMBEDDING_BATCH_ROWS
        splits = SPLITS if options.split is Split.ALL else [options.split.value]
        read = taken = 0
        with progress(path.name, len(reader)) as advance, self._sender(advance) as sender:
            for batch in reader.batches(size, splits):
                rows, wanted = min(size, len(reader) - read), len(batch.rows) + len(batch.refused)
                read, taken = read + rows, taken + wanted
                advance(rows - wanted)
                self._send_cut(sender, batch)
        if taken < read:
            note(f"left out {read - taken:,} rows of other splits; --split chooses")

    def _send_images(self, paths: list[Path], camera: str) -> None:
        zone, start, day_first = self._zones[camera], self._options.start, self._options.day_first
        start_s = parse_time(start, zone, day_first=day_first) if start else None
        with progress("images", len(paths)) as advance, self._sender(advance) as sender:
            for first in range(0, len(paths), IMAGE_BATCH_ROWS):
                batch = paths[first : first + IMAGE_BATCH_ROWS]
                self._send_cut(sender, read_crop_files(batch, camera, zone, start_s, day_first))
