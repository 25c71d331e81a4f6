"""All that the cloud knows. One instance lives in the state actor."""

from crosscam.access.audit import AuditLog
from crosscam.access.users import UserStore
from crosscam.cases.store import CaseStore
from crosscam.cloud.audited import AuditedChanges
from crosscam.cloud.confirmations import Confirmations
from crosscam.cloud.erasures import ErasureLedger
from crosscam.cloud.searches import SearchStore
from crosscam.monitoring.totals import SiteTotals
from crosscam.reserve import Reserve
from crosscam.retention import RetentionClock
from crosscam.site_folder import SiteFolder


class CloudState:
    """The stores, reopened from the site's folder. Reach it with `Cloud.run`."""

    def __init__(self, folder: SiteFolder) -> None:
        self.folder = folder
        self.reserve = Reserve(folder.cloud_dir)
        self.reserve.make_room()
        self.users = UserStore(folder.cloud_dir)
        self.audit = AuditLog(folder.cloud_dir)
        self.cases = CaseStore(folder.cloud_dir)
        self.changes = AuditedChanges(self.users, self.cases, self.audit)
        self.confirmations = Confirmations(folder.cloud_dir)
        self.erasures = ErasureLedger(folder)
        self.clock = RetentionClock(self.confirmations.notes)
        self.searches = SearchStore(folder.cloud_dir, self.clock.wall_stamp)
        self.metrics = SiteTotals()

    def scrub(self) -> None:
        """Leave what was deleted in no file, now that a backup may have let go of one."""
        self.searches.scrub()
        self.confirmations.scrub()
        self.cases.scrub()
