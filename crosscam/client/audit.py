"""The client's calls for the audit log."""

from crosscam.access.audit import Entry
from crosscam.client.admin_models import AuditCheck, AuditFilter, AuditNames, AuditPage
from crosscam.client.transport import Transport


class AuditCalls(Transport):
    """These need an admin's token."""

    def audit_entries(self, after: int = 0) -> list[Entry]:
        """Return up to 1,000 entries of the audit log that follow number `after`."""
        return self.find_audit_entries(AuditPage(after=after))

    def find_audit_entries(self, wanted: AuditPage) -> list[Entry]:
        """Return one page of the entries that pass a filter."""
        return self.call(list[Entry], "GET", "/v1/audit", params=wanted.model_dump(mode="json"))

    def audit_names(self) -> AuditNames:
        """Return the users and the actions by which the log can be filtered."""
        return self.call(AuditNames, "GET", "/v1/audit/names")

    def export_audit(self, wanted: AuditFilter | None = None) -> bytes:
        """Return all entries that pass a filter, as the content of a CSV file. It is audited."""
        params = wanted.model_dump(mode="json") if wanted else None
        return self.request("GET", "/v1/audit/export", params=params).content

    def check_audit(self, known_hash: str | None = None) -> AuditCheck:
        """Verify the whole chain, and that `known_hash` is in it, or raise `ConflictError`."""
        return self.call(AuditCheck, "GET", "/v1/audit/check", params={"known_hash": known_hash})
