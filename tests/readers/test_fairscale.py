import json

import pytest

from figflow.errors import FigflowError
from ingested import ingested
from places import DATA, TRUTH


@pytest.mark.parametrize("name", ["resnet50_64.json", "resnet50_64-checkpointed.json"])
def test_totals_equal_the_trackers_summary(name):
    truth = json.loads((TRUTH / "layers" / name).read_text())
    layers = ingested(DATA / "layers" / name).tables["layers"]
    forward = layers[layers.phase == "forward"]
    assert layers.allocated_bytes.max() == truth["max_memory_allocated"]
    assert forward.activation_bytes.sum() == truth["total_activation_allocations"]
    assert layers.change_bytes.sum() == truth["total_forward_allocations"]
    assert layers.recomputed.any() == ("checkpointed" in name)


def test_a_missing_key_is_named(tmp_path):
    (tmp_path / "t.json").write_text('{"traces": [{"module_name": "a", "is_forward": true}]}')
    with pytest.raises(FigflowError, match=r"entry 1.*'event'"):
        ingested(tmp_path / "t.json")
