"""Put the gate in front of an application, with the routes for users, cases and the console."""

from fastapi import FastAPI

from crosscam.access.audit import AuditLog
from crosscam.access.limits import RequestLimits
from crosscam.access.users import UserStore
from crosscam.cases.store import CaseStore
from crosscam.cloud.audited import AuditedChanges
from serve_app import case_routes, console
from serve_app.access import session_routes, user_routes
from serve_app.access.gate import Gate
from serve_app.access.roster import Roster
from serve_app.access.stores import Stores


def install(
    app: FastAPI,
    *,
    users: UserStore,
    audit: AuditLog,
    cases: CaseStore,
    changes: AuditedChanges,
    limits: RequestLimits,
) -> None:
    """Call this after adding other middleware, so that the gate comes first."""
    roster = Roster(users.roster)
    app.state.stores = Stores(users, audit, cases, changes, roster)
    for routes in (session_routes, user_routes, case_routes, console):
        app.include_router(routes.router)
    app.add_middleware(Gate, roster=roster, limits=limits)
