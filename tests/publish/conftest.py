import pytest

from tiny_paper import RESULTS, Tiny, rebuild_in_process


@pytest.fixture
def tiny(tmp_path):
    return Tiny(tmp_path / "my paper")


@pytest.fixture
def full(tmp_path, monkeypatch):
    """With a number, a table and a claim."""
    rebuild_in_process(monkeypatch)
    return Tiny(tmp_path / "my paper", RESULTS)
