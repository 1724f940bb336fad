import json

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from figflow.trials import trace_layers
from points import each_device


def placed(device):
    return torch.device("cuda" if device == "gpu" else "cpu")


def passes(entries):
    return [("" if e["is_forward"] else "-") + e["module_name"] for e in entries]


def hooks(model):
    kinds = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    return sum(len(getattr(module, kind)) for module in model.modules() for kind in kinds)


@each_device
def test_sizes_follow_from_the_shapes(tmp_path, device):
    with placed(device):
        layers = nn.Linear(128, 256, bias=False), nn.ReLU(inplace=True), nn.Linear(256, 128)
        model, x = nn.Sequential(*layers), torch.ones(4, 128)
    model(x).sum().backward()  # cuBLAS allocates its workspace
    model.zero_grad()
    weights = [128 * 256 * 4, 0, (256 * 128 + 128) * 4]
    before = torch.cuda.memory_allocated() if device == "gpu" else sum(weights) + 4 * 128 * 4
    with trace_layers(model, tmp_path / "trace.json") as entries:
        model(x).sum().backward()
    assert passes(entries) == ["0", "1", "2", "-2", "-1", "-0"]
    assert [entry["module_params"] for entry in entries] == weights + weights[::-1]
    outputs = [4 * 256 * 4, 0, 4 * 128 * 4]
    assert [entry["event"]["memory_diff"] for entry in entries[:3]] == outputs
    gradients = [outputs[0] + weights[2], outputs[0], weights[0]]
    assert [entry["event"]["memory_activations"] for entry in entries] == outputs + gradients
    assert entries[2]["allocated"] == before + sum(outputs)
    assert json.loads((tmp_path / "trace.json").read_text()) == {"traces": entries}


def test_a_shared_module_has_an_entry_for_each_call():
    shared = nn.Linear(4, 4)
    model = nn.Sequential(shared, nn.Tanh(), shared)
    with trace_layers(model) as entries:
        model(torch.ones(2, 3, 4)).sum().backward()
    assert passes(entries) == ["0", "1", "0", "-0", "-1", "-0"]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointed_layers_come_again_during_the_backward_pass(reentrant):
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    with trace_layers(model) as entries:
        x = torch.ones(2, 4, requires_grad=True)
        model[2](checkpoint(model[:2], x, use_reentrant=reentrant)).sum().backward()
    assert passes(entries) == ["0", "1", "2", "-2", "0", "1", "-1", "-0"]


def test_modules_with_keywords_tuples_and_unused_children_are_leaves():
    model = nn.ModuleDict({"attention": nn.MultiheadAttention(8, 2), "lstm": nn.LSTM(8, 8)})
    x = torch.ones(3, 2, 8)
    with trace_layers(model) as entries:
        model["lstm"](model["attention"](query=x, key=x, value=x)[0])[0].sum().backward()
    assert passes(entries) == ["attention", "lstm", "-lstm", "-attention"]
    assert entries[0]["module_params"] == (4 * 8 * 8 + 4 * 8) * 4


def test_tracing_changes_no_gradient_and_leaves_no_hook(tmp_path):
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Linear(4, 2))
    x = torch.randn(5, 3, 4)
    model(x).sum().backward()
    expected = [weight.grad for weight in model.parameters()]
    model.zero_grad()
    with trace_layers(model) as entries:
        model(x).sum().backward()
        unfinished = model(x).sum()
    torch.testing.assert_close([w.grad for w in model.parameters()], expected, rtol=0, atol=0)
    count = len(entries)
    unfinished.backward()
    assert (len(entries), hooks(model)) == (count, 0)
    with pytest.raises(RuntimeError, match="shapes"), trace_layers(model, tmp_path / "cut.json"):
        model(torch.ones(1, 5))
    assert hooks(model) == 0
    assert torch._C._len_torch_dispatch_stack() == 0
    assert (tmp_path / "cut.json").exists()
