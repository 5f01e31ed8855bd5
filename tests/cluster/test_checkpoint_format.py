"""A checkpoint of version 1, which every later release must resume from. Never edit its bytes."""

import hashlib
import json
import struct

import pytest

import gasworks as gw
from gasworks.runtime import checkpoints

PATH = [(0, 1, 2.0), (1, 2, 3.0), (2, 3, 4.0), (3, 4, 5.0)]


class Relay(gw.VertexProgram):
    gain: float = 1.0
    sent = gw.Aggregator()

    class State:
        got: float = 0.0

    class Edge:
        toll: int = 1

    def init(self, v):
        return v.index == 0

    def send(self, v, edge):
        return v.got * edge.weight - edge.toll

    def apply(self, v, total):
        v.got = total * self.gain
        self.sent.add(total)
        return True

    def priority(self, v):
        return v.index

    def between_rounds(self, run):
        self.gain += 1


# The other two digests are of bytecode, which differs between versions of Python.
IDENTITY = {
    "another graph": "3a6dbd3c7a20f12aa5ecd0ce8ab13607",
    "another program": None,
    "a run with other parameters": None,
    "a run with another seed, or other rounds": "b1c7c7d792685d775bcbd2402f8fcd0c",
    "a run with another initial state": "30640515c3e03731e02b5ad029f9c5ea",
}
# After round 2, with vertex 2 held. No run from the start gives these values.
HEAD = """
"earlier": [], "graph": 7715221013610227864,
"referee": {"counts": [2, 2, 2], "threshold": 2.0,
  "aggregates": {"sent": {"$array": "<f8", "shape": []}},
  "report": [2, 2], "history": {"sent": {"$array": "<f8", "shape": [2]}}},
"attributes": {"gain": 10.0, "round": 2,
  "notes": ["dict", [["tuple", ["best", ["ndarray", {"$array": "<i4", "shape": [1, 2]}]]]]]},
"habits": [{"shape": "f71ef719031b8b25c748a36c74fb92cb",
  "mirrors_awake": {"$array": "|u1", "shape": [0]}, "queued": {"$array": "<i8", "shape": [2]},
  "queue": {"$array": "<i4", "shape": [0]}, "pile": {"$array": "<i4", "shape": [1]},
  "buckets": {"$array": "<f8", "shape": [3]}, "scatter": [2, false, true], "blocks": true}],
"vertices": {"state.got": {"$array": "<f8", "shape": [5]},
  "awake": {"$array": "|u1", "shape": [5]}, "held": {"$array": "|u1", "shape": [5]},
  "bucket": {"$array": "<f8", "shape": [5]}, "message.0": {"$array": "<f8", "shape": [5]}},
"edges": {"toll": {"$array": "<i8", "shape": [4]}}
""".replace("\n", " ")
ARRAYS = [
    ("d", [0.25]),  # aggregates
    ("d", [0.5, 0.25]),  # history
    ("i", [8, 9]),  # notes
    ("q", [0, 0]),  # queued
    ("i", [2]),  # pile
    ("d", [1, 1, 2]),  # buckets
    ("d", [5, 6, 7, 0, 0]),  # state.got
    ("B", [0, 0, 0, 0, 0]),  # awake
    ("B", [0, 0, 3, 0, 0]),  # held
    ("d", [0, 0, 2, 0, 0]),  # bucket
    ("d", [0, 0, 0, 0, 0]),  # message.0
    ("q", [1, 1, 3, 4]),  # toll
]


@pytest.mark.parametrize("workers", [1, 2])
def test_version_1_resumes(tmp_path, monkeypatch, workers):
    real = checkpoints.Checkpoints.newest

    def newest(self):
        identity = json.dumps({k: v or self.identity[k] for k, v in IDENTITY.items()})
        data = f'gasworks checkpoint 1\n{{"identity": {identity}, {HEAD}}}\n'.encode()
        data += b"".join(struct.pack(f"<{len(items)}{kind}", *items) for kind, items in ARRAYS)
        name = f"_checkpoint-{hashlib.sha256(identity.encode()).hexdigest()[:16]}-000002.gasworks"
        (tmp_path / name).write_bytes(data + hashlib.sha256(data).digest())
        return real(self)

    monkeypatch.setattr(checkpoints.Checkpoints, "newest", newest)
    options = {"third_is_weight": True, "kernel": "python", "workers": workers}
    result = gw.run(Relay(), PATH, checkpoint=tmp_path, **options)
    third = 7 * 4 - 3
    fourth = third * 10 * 5 - 4
    assert result["got"].tolist() == [5, 6, 7, third * 10, fourth * 11]
    assert result.report.aggregators["sent"][:4] == [0.5, 0.25, third, fourth]
    assert result.program.notes["best"].tolist() == [[8, 9]]
