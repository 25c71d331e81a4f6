"""Schemathesis sends valid and invalid requests to every route, and must get no 5xx.

With CROSSCAM_FUZZ_REQUESTS set, it sends at least that many, to a site of its own on Ray.
"""

import base64
import os
from collections import Counter
from contextlib import ExitStack, suppress

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.control import SkipTest

from cluster.launch import launched
from crosscam.access.roles import User
from crosscam.client.models import Answers
from crosscam.errors import NotFoundError
from tests.local_site import photo_request

LONG_RUN = int(os.environ.get("CROSSCAM_FUZZ_REQUESTS", 0))
SOURCES = ("image", "embedding", "sighting")


class RealNames:
    """Puts names that exist into generated requests, which would otherwise all end in 404."""

    def __init__(self, client, truth):
        self.client, self.photo, self.users = client, photo_request(truth), 0
        self.vector = truth.photos["embedding"][0].as_py()
        self.renew()

    def renew(self):
        first = self.client.search(self.photo)
        self.client.answer(
            first.search_id, Answers(confirm=[each.ref for each in first.results[:1]])
        )
        self.users += 1
        issued = self.client.add_user(User(name=f"fuzzed{self.users}", role="operator"))
        ref = {"camera": self.photo.camera, "id": "none"}
        ref = first.results[0].ref.model_dump() if first.results else ref
        self.values = {
            **ref,
            **dict.fromkeys(["confirm", "sightings"], (ref,)),
            "sighting": ref,
            "cameras": [ref["camera"]],
            "search_id": first.search_id,
            "case_id": self.client.save_case(first.search_id, "Fuzzed").case_id,
            "name": issued.user,
            "users": [issued.user],
            "token_id": issued.id,
            "image": base64.b64encode(self.photo.image).decode(),
            "embedding": self.vector,
            "strategy": "default",
            "after": 1,
        }

    def mixed(self, value, random):
        if isinstance(value, list):
            return [self.mixed(item, random) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self.values[key]
            if key in self.values and random.random() < (0.2 if key == "sightings" else 0.8)
            else self.mixed(item, random)
            for key, item in value.items()
        }

    def put_into(self, case, random):
        case.path_parameters = self.mixed(case.path_parameters, random)
        if case.path == "/v1/searches" and isinstance(case.body, dict) and random.random() < 0.8:
            source = random.choice(SOURCES)
            case.body = {key: case.body[key] for key in case.body if key not in SOURCES}
            case.body[source] = self.values[source]
        case.body = self.mixed(case.body, random)


def test_no_request_gets_a_server_error(open_local):
    with ExitStack() as stack:
        local = stack.enter_context(open_local())
        if LONG_RUN:
            local.close()
            client = stack.enter_context(launched(local.folder)).client()
            schema = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
        else:
            client = local.admin
            schema = schemathesis.openapi.from_asgi("/openapi.json", local.http.app)
        names, statuses, faults = RealNames(client, local.truth), Counter(), {}
        headers = {"authorization": f"Bearer {local.token}"}

        def fuzz(operation, mode, examples, turn):
            @seed(turn)
            @settings(
                max_examples=examples,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
                deadline=None,
                database=None,
            )
            @given(operation.as_strategy(generation_mode=mode), st.randoms(use_true_random=True))
            def send(case, random):
                names.put_into(case, random)
                try:
                    response = case.call(headers=headers, timeout=300)
                except UnicodeEncodeError:  # The request cannot be put on the wire.
                    return
                statuses[response.status_code] += 1
                if response.status_code >= 500:
                    faults[operation.label] = (
                        response.text,
                        case.formatted_path,
                        case.query,
                        case.body,
                    )
                if response.status_code == 204 and case.path_parameters:
                    with suppress(NotFoundError):
                        client.delete_case(names.values["case_id"])
                    names.renew()

            send()

        operations = [result.ok() for result in schema.get_all_operations()]
        operations.sort(key=lambda operation: operation.method.upper() == "DELETE")
        turn = 0
        while not turn or statuses.total() < LONG_RUN:
            turn += 1
            for operation in operations:
                if turn > 1 and statuses.total() >= LONG_RUN:
                    break
                examples = 100 if LONG_RUN else 8
                fits = operation.path == "/v1/model/fit"  # Each valid request takes seconds.
                if LONG_RUN or not fits:
                    fuzz(operation, GenerationMode.POSITIVE, 1 if fits else examples, turn)
                with suppress(SkipTest, Unsatisfiable):  # Some routes take no input.
                    fuzz(operation, GenerationMode.NEGATIVE, examples, turn)
        print(f"{statuses.total()} requests: {dict(sorted(statuses.items()))}")
        assert faults == {}
        assert statuses[200] + statuses[201] > statuses.total() / 10
