"""A run across hosts that share only a network. `hosts.py` builds them and says what it saw."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from crews import ROWS, farthest

pytest.importorskip("distributed")

APART = ["unshare", "-Urnpf", "--kill-child", "--mount-proc"]  # own users, network and processes


def test_three_hosts_and_cut_links(tmp_path):
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("needs unshare, nsenter and ip")
    probe = "ip link add hub type bridge && ip link add one type veth peer name two"
    if (refusal := subprocess.run([*APART, "sh", "-c", probe], capture_output=True)).returncode:
        pytest.skip(f"cannot make network namespaces: {refusal.stderr.decode()}")
    command = [*APART, sys.executable, Path(__file__).with_name("hosts.py"), tmp_path, "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    assert seen["labels"] == seen["labels after"] == farthest(ROWS)
    assert seen["places"] == ["//192.0.2.3", "//192.0.2.4", "//192.0.2.5"]
    assert seen["places after"] == ["//192.0.2.3", "//192.0.2.4", "//192.0.2.3"]
    assert re.search(r"lost touch with worker 2 .*192\.0\.2\.5.*new workers", seen["notices"])
    for case, message in {
        "two workers cut": r"WorkerLost: worker [01] .* lost touch with worker [01] .* 2 attempts",
        "file missing": r"InputError: worker 1 .*192\.0\.2\.4.* cannot read .*edges\.tsv: No such",
        "file differs": r"InputError: worker 1 .* sees a different .*edges\.tsv",
    }.items():
        assert re.match(message, seen[case]["error"]), case
