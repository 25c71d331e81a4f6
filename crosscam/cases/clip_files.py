"""The cases' copies of clips: a folder for each case, and in it a file named by each one's hash.

A file is written before its case names it, and deleted after, so a kill leaves only spare files.
"""

import hashlib
import shutil
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from crosscam.client.case_models import KeptClip
from crosscam.client.clip_models import Clip
from crosscam.errors import NotFoundError
from crosscam.files import alone, using, write_whole

FOLDER_NAME = "cases"


class ClipFiles:
    def __init__(self, cloud_folder: Path) -> None:
        self._root = cloud_folder / FOLDER_NAME
        self._root.mkdir(exist_ok=True, mode=0o700)
        #: When each case's folder had last been changed, as `sweep` found it.
        self._swept: dict[str, int] = {}

    def copying(self) -> AbstractContextManager[None]:
        """Keep `sweep` away from the files that are written until their case has been stored."""
        return using(self._root)

    def write(self, case_id: str, visit: str, clip: Clip) -> KeptClip:
        content = clip.model_dump_json().encode()
        kept = KeptClip(
            visit=visit,
            start=clip.start,
            duration_s=clip.duration_s,
            size_bytes=len(content),
            sha256=hashlib.sha256(content).hexdigest(),
        )
        write_whole(self._root / case_id / kept.sha256, content)
        return kept

    def read(self, case_id: str, kept: KeptClip) -> Clip:
        with suppress(FileNotFoundError):
            content = (self._root / case_id / kept.sha256).read_bytes()
            if hashlib.sha256(content).hexdigest() == kept.sha256:
                return Clip.model_validate_json(content)
        raise NotFoundError("the case's copy of the clip is lost or damaged")

    def delete(self, case_id: str, hashes: Iterable[str]) -> None:
        for name in hashes:
            (self._root / case_id / name).unlink(missing_ok=True)

    def delete_all(self, case_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / case_id)

    def sweep(self, hashes_of: Callable[[str], Collection[str]]) -> None:
        """Delete the files that no case names, as a failed save or a restore leaves them."""
        with suppress(FileNotFoundError), alone(self._root) as free:
            for folder in self._root.iterdir() if free else ():
                changed = folder.stat().st_mtime_ns
                if self._swept.get(folder.name) == changed:
                    continue
                if named := hashes_of(folder.name):
                    self.delete(folder.name, {f.name for f in folder.iterdir()}.difference(named))
                    self._swept[folder.name] = changed
                else:
                    self.delete_all(folder.name)
