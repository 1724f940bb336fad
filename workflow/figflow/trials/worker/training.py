"""A workload made ready to train: the model, its batches, the loss and an optimizer."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from figflow.errors import FigflowError
from figflow.trials.vocabulary import CONTROLS
from figflow.trials.worker import models
from figflow.trials.worker.meters import CpuMeter
from figflow.trials.worker.point import Point


@cache
def function(reference: str) -> Callable[..., Any]:
    """The user's `file.py:function` or `module:function`."""
    source, _, name = reference.rpartition(":")
    sys.path.insert(0, str(Path.cwd()))
    module = _run_file(source) if source.endswith(".py") else importlib.import_module(source)
    if not callable(found := getattr(module, name, None)):
        raise FigflowError(f"{source} has no function '{name}'")
    return found


@cache
def _run_file(source: str) -> Any:
    path = Path(source).absolute()
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(f"_figflow_user_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


class Training:
    def __init__(self, point: Point, **more: Any) -> None:
        """`more` are settings for the workload besides the point's."""
        self.point, settings = point, point.settings
        own = {*CONTROLS[settings["kind"]], "kind", "budget_bytes"}
        values = {key: value for key, value in point.values.items() if key not in own} | more
        self._built_in = not settings["workload"]
        torch.manual_seed(point.seed)
        if self._built_in:
            with point.meter.device:
                parts: Any = models.build(**values)
        else:
            parts = _call(settings["workload"], values)
        self.model, self._make_batch = parts[0].to(point.meter.device).train(), parts[1]
        self._loss = parts[2] if len(parts) > 2 else torch.nn.functional.cross_entropy
        self._count([*self.model.parameters(), *self.model.buffers()])
        self.load_batch(0)

    def load_batch(self, number: int) -> None:
        self.inputs = self.targets = None
        torch.manual_seed(self.point.seed + 1 + number)
        device = self.point.meter.device
        if self._built_in:
            with device:
                batch = self._make_batch()
        else:  # a data loader breaks under a default device
            batch = tree_map_only(torch.Tensor, lambda t: t.to(device), self._make_batch())
        self.inputs, self.targets = batch
        self._count(batch)

    def _count(self, tensors: Any) -> None:
        """Tensors that were loaded from a file came from no operation."""
        if isinstance(self.point.meter, CpuMeter):
            self.point.meter.count(tensors)

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        # The rate is small so that training on noise never overflows.
        if self.point.values.get("optimizer") == "adam":
            return torch.optim.Adam(self.model.parameters(), lr=1e-5)
        return torch.optim.SGD(self.model.parameters(), lr=1e-4, momentum=0.9)

    def forward(self) -> torch.Tensor:
        """The loss."""
        inputs: Any = self.inputs
        if hasattr(inputs, "keys"):
            return self._loss(self.model(**inputs), self.targets)
        arguments = inputs if isinstance(inputs, tuple) else (inputs,)
        return self._loss(self.model(*arguments), self.targets)

    def update(self) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()

    def step(self) -> None:
        """One whole iteration, finished on the device."""
        self.forward().backward()
        self.update()
        self.point.meter.wait()


def _call(reference: str, values: dict[str, Any]) -> Any:
    workload = function(reference)
    taken = inspect.signature(workload).parameters
    if "model" not in taken and all(p.kind != p.VAR_KEYWORD for p in taken.values()):
        values.pop("model", None)  # then it is only a label
    parts = workload(**values)
    fits = isinstance(parts, tuple) and len(parts) in (2, 3) and all(map(callable, parts))
    if not fits or not isinstance(parts[0], torch.nn.Module):
        raise FigflowError(
            f"{reference} should return (model, make_batch) or (model, make_batch, loss), "
            "where make_batch() returns (inputs, targets)"
        )
    return parts
