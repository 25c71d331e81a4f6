"""The client's calls for cases."""

import io
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import IO

from crosscam.client.case_models import (
    Addition,
    Case,
    CaseInfo,
    CaseRequest,
    PublicKey,
    ReopenRequest,
    VisitNote,
)
from crosscam.client.clip_models import Clip
from crosscam.client.models import RoundReply
from crosscam.client.open_search_models import Shares
from crosscam.client.transport import Transport, segment
from crosscam.errors import InputError

#: The site encodes all of a case's video before it sends the first byte.
_EXPORT_S = 6 * 3600.0


class CaseCalls(Transport):
    """Save, reopen, change, export and delete cases."""

    def save_case(self, search_id: str, title: str, note: str = "") -> CaseInfo:
        """Keep an open search's query, answers and clips as a case."""
        request = CaseRequest(search_id=search_id, title=title, note=note, request_id=token_hex())
        return self.call(CaseInfo, "POST", "/v1/cases", request, repeatable=True)

    def cases(self) -> list[CaseInfo]:
        """Return the cases that this user may open, newest first."""
        return self.call(list[CaseInfo], "GET", "/v1/cases")

    def get_case(self, case_id: str) -> Case:
        """Return a case with its crops."""
        return self.call(Case, "GET", f"/v1/cases/{segment(case_id)}")

    def case_clip(self, case_id: str, visit: str, start: datetime | None = None) -> Clip:
        """Return the case's own copy of a visit's clip. `start` asks for another part of it."""
        params = {"visit": visit, "start": start and start.isoformat()}
        return self.call(Clip, "GET", f"/v1/cases/{segment(case_id)}/clip", params=params)

    def reopen_case(self, case_id: str, reason: str = "") -> RoundReply:
        """Start a search whose first round is the case's answers, and return its second."""
        path = f"/v1/cases/{segment(case_id)}/searches"
        request = ReopenRequest(reason=reason, request_id=token_hex())
        return self.call(RoundReply, "POST", path, request, repeatable=True)

    def add_to_case(self, case_id: str, search_id: str) -> CaseInfo:
        """Bring a case up to date with the answers of a search that reopened it."""
        path = f"/v1/cases/{segment(case_id)}/matches"
        return self.call(CaseInfo, "POST", path, Addition(search_id=search_id), repeatable=True)

    def fetch_for_case(self, case_id: str) -> CaseInfo:
        """Ask the cameras again for the clips, and the crops' sources, that a case lacks."""
        return self.call(CaseInfo, "POST", f"/v1/cases/{segment(case_id)}/fetch", repeatable=True)

    def note_visit(self, case_id: str, visit: str, text: str) -> CaseInfo:
        """Set the note on a visit, which is named as in a match's `visit`."""
        path = f"/v1/cases/{segment(case_id)}/notes"
        return self.call(CaseInfo, "PUT", path, VisitNote(visit=visit, text=text))

    def share_case(self, case_id: str, users: Iterable[str]) -> CaseInfo:
        """Set who, besides its owner, may open a case."""
        path = f"/v1/cases/{segment(case_id)}/shares"
        return self.call(CaseInfo, "PUT", path, Shares(users=list(users)))

    def export_case(self, case_id: str, blur: bool = True) -> bytes:
        """Return a case as the content of a zip file. `download_case` needs less memory."""
        file = io.BytesIO()
        self._export(case_id, file, blur)
        return file.getvalue()

    def download_case(self, case_id: str, path: Path | str, blur: bool = True) -> None:
        """Write a case's zip to an owner-only file, which appears once it is whole."""
        path = Path(path).resolve()
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is not a file")
        partial = path.with_name(f".{token_hex(8)}.partial")
        try:
            partial.touch(mode=0o600)
            try:
                with partial.open("wb") as file:
                    self._export(case_id, file, blur)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    def public_key(self) -> PublicKey:
        """Return the key that verifies the site's exports."""
        return self.call(PublicKey, "GET", "/v1/cases/key")

    def delete_case(self, case_id: str) -> None:
        """Delete a case with its crops and video."""
        self.request("DELETE", f"/v1/cases/{segment(case_id)}")

    def _export(self, case_id: str, file: IO[bytes], blur: bool) -> None:
        def attempt() -> None:
            file.seek(0)
            file.truncate()
            path = f"/v1/cases/{segment(case_id)}/export"
            with self.stream(path, {"blur": blur}, "application/zip", _EXPORT_S) as response:
                file.writelines(response.iter_bytes())

        self.retrying(attempt)
