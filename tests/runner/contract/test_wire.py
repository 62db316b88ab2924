import ast
import json
import sys
from pathlib import Path

import msgspec
import pytest

from gfxmatrix import contract
from gfxmatrix.contract import events, wire
from gfxmatrix.contract.decisions import Action, Decision, Needs
from gfxmatrix.contract.outcomes import Outcome, Phase
from gfxmatrix.contract.places import Place

read_event = wire.unpacker(events.Event)


@pytest.mark.parametrize(
    "event",
    [
        events.TestsOver(),
        events.Started(1.5, "a.py::test_é", 0, Place.SIMULATOR, (3, 4)),
        events.Ended(
            events.Summary(Outcome.FAILED, Phase.CALL, "no", margin=2.5, properties=[("tflops", 1.5)]),
            waits=True,
        ),
        events.Collected(
            2, ["a", "b"], {"b": Decision(Action.SKIP, "why", needs=Needs(alone=True))}, False, {}
        ),
    ],
)
@pytest.mark.parametrize("convert", [None, msgspec.convert])
def test_an_event_arrives_as_it_was_sent(event, convert):
    arrived = wire.unpacker(events.Event, convert)(json.loads(wire.to_json(wire.packed(event))))
    assert (type(arrived), arrived) == (type(event), event)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({"Passed": []}, "unknown message"),
        ({"ProblemFound": ["mishap", "", "", ""]}, "'mishap' is not a valid ProblemKind"),
        ({"Finishing": []}, "a bad Finishing"),
        ({"MaxFailures": [True]}, "True is no int"),
        ({"Started": [1, "a", 0, "gpu", [1, 2]]}, "'gpu' is not a valid Place"),
        ({"ThreadsLeft": ["ab", False]}, "'ab' is no list"),
    ],
)
def test_what_the_contract_lacks_is_refused(message, complaint):
    with pytest.raises(wire.WireError, match=complaint):
        read_event(message)


@pytest.mark.parametrize(
    "path", sorted(Path(contract.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_it_needs_only_the_standard_library_and_the_grammar_of_python_3_10(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    foreign = [each for each in modules if each.partition(".")[0] not in sys.stdlib_module_names]
    assert all(each.startswith("gfxmatrix.contract") for each in foreign)
