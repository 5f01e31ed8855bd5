import pytest
from loading import saved

from gasworks import datasets
from gasworks.datasets import limits
from gasworks.errors import InputError


@pytest.fixture(params=[1, 2], ids="cgroups v{}".format)
def forty_megabytes_left(request, tmp_path, monkeypatch):
    """A limit of 50 MB on the group above this process's, of which 10 are in use."""
    line, folder, limit, used = {
        1: ("4:cpu,memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss"),
        2: ("0::/job/step", "job", "memory.max", "anon"),
    }[request.param]
    for name, text in {
        "proc/self/cgroup": line,
        f"sys/fs/cgroup/{folder}/step/{limit}": "max\n",
        f"sys/fs/cgroup/{folder}/{limit}": "50000000\n",
        f"sys/fs/cgroup/{folder}/memory.stat": f"file 30000000\n{used} 10000000\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "_ROOT", tmp_path)


def test_what_cannot_fit_is_refused_with_the_estimate(tmp_path, forty_megabytes_left):
    assert datasets.read(saved(tmp_path, "1 2\n" * 2_000_000)).edges == 2_000_000
    with pytest.raises(InputError, match=r"needs about 64 MB of memory, and only 40 MB"):
        datasets.read(saved(tmp_path, "1 2\n" * 4_000_000))
    with pytest.raises(InputError, match=r"needs about 160\.0 GB"):
        datasets.read(saved(tmp_path, "p sp 2000000000 0\n"))
