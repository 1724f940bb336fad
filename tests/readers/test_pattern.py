import pytest

from figflow.errors import FigflowError
from ingested import ingested

LOG = "hello\n\x1b[32m23:59:59,500\x1b[0m loss 2.5\r\n00:00:01,000 used 3 MiB\n"


def test_groups_become_columns(tmp_path):
    (path := tmp_path / "t.log").write_text(LOG)
    patterns = [r"(?P<time>\S+) loss (?P<loss>\S+)", r"(?P<time>\S+) used (?P<used>.+)"]
    got = ingested(path, pattern=patterns)
    rows = got.tables["rows"]
    assert list(rows.time / 1e9) == [86399.5, 86401]
    assert (list(rows.line), rows.loss[0], rows.used_bytes[1]) == ([2, 3], 2.5, 3 * 2**20)
    assert got.parts[0]["ordered"]
    assert "skipped line 1" in got.notes[-1]
    with pytest.raises(FigflowError, match="matches no line; line 1 is 'hello'"):
        ingested(path, pattern="(?P<x>absent)")
    with pytest.raises(ValueError, match="no named group"):
        ingested(path, pattern="loss")
