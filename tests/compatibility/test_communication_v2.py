import shutil
from pathlib import Path

import pytest

from papers import Paper


@pytest.mark.parametrize("name", ["work", "joined"])
def test_a_named_kernel_is_communication(tmp_path, name):
    shutil.copytree(Path(__file__).parent / "communication-v2", tmp_path, dirs_exist_ok=True)
    assert Paper(tmp_path).csv(name)[["series", "start_s", "end_s"]].values.tolist() == [
        ["compute", 0, 0.00075],
        ["communication", 0.00075, 0.001],
    ]
