"""What a case takes over from its search and from the site."""

from datetime import UTC, datetime

from crosscam.access.roles import User
from crosscam.cases.store import Resumption, StoredCase
from crosscam.client.case_models import QUERY_VISIT, Case, CaseRequest
from crosscam.client.open_search_models import SearchDetail
from crosscam.client.site_models import ModelInfo
from crosscam.cloud.network import Network
from crosscam.cloud.places import removed_cameras
from crosscam.config import SiteConfig
from crosscam.search.state import SearchState


def new_case(
    case_id: str,
    user: User,
    request: CaseRequest,
    search: SearchDetail,
    state: bytes,
    config: SiteConfig,
) -> StoredCase:
    """Return a case that has a search's query, and none of its answers yet."""
    loop = SearchState.from_bytes(state)
    vector = loop.source.vector if loop.source else loop.query.embedding
    embeddings = {} if vector is None else {QUERY_VISIT: vector.astype("<f4").tobytes()}
    return StoredCase(
        **request.model_dump(include={"search_id", "title", "note"}),
        case_id=case_id,
        owner=user.name,
        shared_with=sorted({search.owner, *search.shared_with} - {user.name}),
        saved=datetime.now(UTC),
        match_count=0,
        searched_by=search.owner,
        reason=search.reason,
        query=search.query,
        cost=search.last_round.cost,
        site=config.name,
        simulated=config.simulated,
        zone=config.zone,
        backbone=(search.fingerprint or "").partition("@")[0],
        fingerprint=search.fingerprint,
        model_version=search.model_version,
        query_image=search.query_image,
        matches=[],
        zones={},
        resumption=Resumption(embeddings={search.fingerprint or "": embeddings}),
    )


def place(case: Case, network: Network, model: ModelInfo | None) -> None:
    """Give a case the positions, links and doubted clocks of its evidence, where it has none."""
    evidence, cameras = case.query.evidence, network.config.cameras
    present = cameras.keys() if evidence is None else cameras.keys() & evidence
    places = {name: cameras[name].position for name in present}
    places |= {each.name: each.position for each in removed_cameras(network, case.zones)}
    if model and not case.places:
        case.links = [k for k in model.links if k.source in places and k.target in places]
    case.places = dict(sorted((places | case.places).items()))
    doubted = {clock.camera for clock in case.clocks}
    clocks = model.clocks if model else []
    case.clocks += [each for each in clocks if each.camera in case.zones.keys() - doubted]
