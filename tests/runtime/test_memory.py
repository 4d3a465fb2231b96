"""The memory that is available inside control groups, on made-up file systems."""

import pytest

from hsic.runtime.memory import available_memory

V2 = {"memory.max": "9000\n", "memory.current": "5000\n", "memory.stat": "anon 4000\ninactive_file 700\n"}
V1 = {"memory.limit_in_bytes": "9000", "memory.usage_in_bytes": "5000", "memory.stat": "total_inactive_file 700"}
UNLIMITED = {"memory.max": "max\n", "memory.current": "10\n"}


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {"": V2}),
        ("0::/jobs/mine", {"jobs": V2, "jobs/mine": UNLIMITED}),
        ("3:cpu:/\n4:memory:/docker/abc\n0::/", {"memory": V1}),
        ("4:memory:/slurm/job", {"memory/slurm/job": V1}),
    ],
)
def test_the_limit_less_what_is_in_use(tmp_path, membership, groups):
    files = {f"sys/fs/cgroup/{group}/{name}": text for group in groups for name, text in groups[group].items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_memory(tmp_path) == 4700


def test_without_control_groups_it_is_the_hosts(tmp_path):
    assert available_memory(tmp_path) > 10**7
