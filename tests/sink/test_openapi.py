"""The API against its own description. SCHEMATHESIS_EXAMPLES sets how hard Schemathesis tries."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from motejury_node.wire.messages import Digest, Status
from support.sinks import START, batch, episode, report, row_of_nodes, serving

CHECKS = not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance
EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", "4"))


@pytest.mark.timeout(0 if EXAMPLES > 20 else 240)
def test_schemathesis_finds_no_server_error_and_every_answer_fits_its_schema(address):
    fault = report(1, "n0", "error", "offset", witnesses=["n1"])
    digest = Digest("n1", "temperature", START, START + 600, 11, 19, 20, 21, 20)
    known = {"id": fault.id, "node": "n0"}
    with serving(db=address) as (sink, client):
        sink.service.ingest("barn", batch([fault, *episode(1, 9, "n2", "event")], [digest], row_of_nodes(3)))
        sink.service.store([], [("barn", Status("offline"))])
        schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        # The stream never ends.
        for operation in (result.ok() for result in schema.exclude(path="/api/v1/stream").get_all_operations()):
            modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

            @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
            @given(st.one_of(modes), st.booleans())
            def probe(case, is_invented):
                if case.path_parameters and not is_invented:
                    case.path_parameters = {name: known[name] for name in case.path_parameters}
                case.call_and_validate(base_url=sink.url, checks=list(CHECKS))

            probe()


@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_every_operation_is_described(client):
    document = client.get("/openapi.json").json()
    schemathesis.openapi.from_dict(document).validate()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            (success,) = (response for status, response in operation["responses"].items() if status[0] == "2")
            assert operation["description"], path
            assert all(media.get("schema") or media.get("example") for media in success["content"].values()), path
