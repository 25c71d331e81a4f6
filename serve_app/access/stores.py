"""How a route reaches the users, the audit log and the cases."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from crosscam.access.audit import AuditLog
from crosscam.access.users import UserStore
from crosscam.cases.store import CaseStore
from crosscam.cloud.audited import AuditedChanges
from serve_app.access.roster import Roster


@dataclass(frozen=True)
class Stores:
    """The stores, or proxies to them, and this replica's copy of the credentials."""

    users: UserStore
    audit: AuditLog
    cases: CaseStore
    changes: AuditedChanges
    roster: Roster


async def _stores(request: Request) -> Stores:
    stores: Stores = request.app.state.stores
    return stores


Records = Annotated[Stores, Depends(_stores)]
