import shutil
from pathlib import Path

from papers import Paper


def test_a_named_kernel_is_communication(tmp_path):
    shutil.copytree(Path(__file__).parent / "communication-v2", tmp_path, dirs_exist_ok=True)
    assert Paper(tmp_path).csv("work")[["series", "start_s", "end_s"]].values.tolist() == [
        ["compute", 0, 0.00075],
        ["communication", 0.00075, 0.001],
    ]
