import figflow
import figstyle
from figflow.scripts import usercode


def test_all_of_figflow_counts_as_installed_and_a_users_file_does_not(tmp_path):
    assert all(map(usercode.is_installed, (figflow.__file__, figflow.RULES, figstyle.__file__)))
    assert not usercode.is_installed(str(tmp_path / "plot.py"))
