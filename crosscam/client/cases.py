"""The client's calls for cases."""

from collections.abc import Iterable
from secrets import token_hex

from crosscam.client.case_models import Case, CaseInfo, CaseRequest
from crosscam.client.open_search_models import Shares
from crosscam.client.transport import Transport, segment


class CaseCalls(Transport):
    """Save, read, share, export and delete cases."""

    def save_case(self, search_id: str, title: str, note: str = "") -> CaseInfo:
        """Keep an open search's query and confirmed matches as a case."""
        request = CaseRequest(search_id=search_id, title=title, note=note, request_id=token_hex())
        return self.call(CaseInfo, "POST", "/v1/cases", request, repeatable=True)

    def cases(self) -> list[CaseInfo]:
        """Return the cases that this user may open, newest first."""
        return self.call(list[CaseInfo], "GET", "/v1/cases")

    def get_case(self, case_id: str) -> Case:
        """Return a case with its crops."""
        return self.call(Case, "GET", f"/v1/cases/{segment(case_id)}")

    def share_case(self, case_id: str, users: Iterable[str]) -> CaseInfo:
        """Set who, besides its owner, may open a case."""
        path = f"/v1/cases/{segment(case_id)}/shares"
        return self.call(CaseInfo, "PUT", path, Shares(users=list(users)))

    def export_case(self, case_id: str) -> bytes:
        """Return a case as the content of a zip file."""
        return self.request("GET", f"/v1/cases/{segment(case_id)}/export").content

    def delete_case(self, case_id: str) -> None:
        """Delete a case and its crops."""
        self.request("DELETE", f"/v1/cases/{segment(case_id)}")
