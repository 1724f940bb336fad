"""Activation checkpointing for any model, planned from the measured sizes of its blocks."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from figflow.trials.checkpoints import place
from figflow.trials.worker.meters import storage_of, tensors_in

Segments = list[tuple[int, int]]  # each is a slice of the blocks


@dataclass
class ModelBlock:
    name: str
    chain: str | None
    """The `nn.Sequential` that runs it. Only neighbours in one can be recomputed together."""
    input_bytes: int = 0
    saved_bytes: int = 0
    """What its forward pass keeps for the backward pass."""
    overwrites_input: bool = False


def _blocks(module: nn.Module, name: str = "") -> Iterator[ModelBlock]:
    """The members of the model's `nn.Sequential`s and `nn.ModuleList`s."""
    chained = type(module).forward is nn.Sequential.forward
    for key, child in module._modules.items():
        path = f"{name}.{key}" if name else key
        if child is None:
            continue
        listed = isinstance(child, (nn.Sequential, nn.ModuleList))
        stage = listed and any(part._modules for part in child.children())
        if isinstance(module, (nn.Sequential, nn.ModuleList)) and not stage:
            yield ModelBlock(path, name if chained else None)
        else:
            yield from _blocks(child, path)


def survey(model: nn.Module, forward: Callable[[], Any]) -> list[ModelBlock]:
    """Size the blocks in one forward pass, which keeps no activation and so needs little memory."""
    blocks = list(_blocks(model))
    if not blocks:
        blocks = [ModelBlock(name, None) for name, _ in model.named_children()]
    waiting: dict[nn.Module, list[ModelBlock]] = {}
    for block in blocks:
        waiting.setdefault(model.get_submodule(block.name), []).append(block)
    running: list[tuple[ModelBlock, list[Any]]] = []
    known = weakref.WeakSet(map(storage_of, [*model.parameters(), *model.buffers()]))

    def enter(module: nn.Module, args: Any, kwargs: Any) -> None:
        turns = waiting[module]  # a shared module takes its places in turn
        turns.append(block := turns.pop(0))
        inputs = list(tensors_in([args, kwargs]))
        block.input_bytes += sum(t.numel() * t.element_size() for t in inputs)
        running.append((block, [(tensor, tensor._version) for tensor in inputs]))

    def leave(*_: Any) -> None:
        block, inputs = running.pop()
        block.overwrites_input = any(tensor._version != version for tensor, version in inputs)

    def save(tensor: torch.Tensor) -> None:
        if running and (storage := storage_of(tensor)) is not None and storage not in known:
            known.add(storage)
            running[-1][0].saved_bytes += storage.nbytes()

    with ExitStack() as hooks, torch.autograd.graph.saved_tensors_hooks(save, lambda _: None):
        for module in waiting:
            hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
            hooks.enter_context(module.register_forward_hook(leave))
        forward()
    return blocks


def segments(blocks: list[ModelBlock], checkpoints: int) -> Segments:
    """Recompute all of `blocks`, with this many checkpoints and those that their layout needs."""
    starts = {0, *place([block.saved_bytes for block in blocks], checkpoints)}
    starts |= {
        at
        for at in range(1, len(blocks))
        if blocks[at].chain is None or blocks[at].chain != blocks[at - 1].chain
    }
    found: Segments = []
    for start, end in pairwise([*sorted(starts), len(blocks)]):
        # A checkpoint's input has to survive, so such a block goes with the one before it.
        first = next((at for at in range(start, end) if not blocks[at].overwrites_input), end)
        chain = blocks[start].chain if blocks else None
        if (
            found
            and chain is not None
            and found[-1][1] == start
            and blocks[start - 1].chain == chain
        ):
            found[-1] = (found[-1][0], first)
        if first < end:
            found.append((first, end))
    return found


def activation_bytes(blocks: list[ModelBlock], plan: Segments) -> int:
    """The most that a plan holds: at the end of the forward pass, or while recomputing."""
    held = peak = done = 0
    for start, end in plan:
        held += sum(block.saved_bytes for block in blocks[done:start]) + blocks[start].input_bytes
        peak, done = max(peak, held + sum(block.saved_bytes for block in blocks[start:end])), end
    return max(peak, held + sum(block.saved_bytes for block in blocks[done:]))


def plans(blocks: list[ModelBlock]) -> list[Segments]:
    """From no recomputation to the most. Each plan should hold less than the one before.

    The first blocks are the ones to recompute: their activations are held the longest.
    """
    found: list[Segments] = [[]]
    cost = partial(activation_bytes, blocks)
    for length in sorted({math.ceil(len(blocks) * part / 64) for part in range(1, 65)} - {0}):
        counts = range(min(length, 4 * math.isqrt(length) + 2))
        best = min((segments(blocks[:length], count) for count in counts), key=cost)
        # The estimate leaves out gradients, so recomputing everything is always worth a last try.
        if cost(best) < cost(found[-1]) or (length == len(blocks) and best != found[-1]):
            found.append(best)
    return found


def apply(
    model: nn.Module,
    blocks: list[ModelBlock],
    plan: Segments,
    timer: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> None:
    """Change the model's forward pass, but not its modules' names. `timer` wraps recomputation."""

    def kept(run: Callable[..., Any]) -> Callable[..., Any]:
        def contexts() -> Any:
            return nullcontext(), timer()

        return partial(checkpoint, run, use_reentrant=False, context_fn=contexts)

    groups: dict[str, dict[str, int]] = {}  # for each chain, the length of a segment by its start
    for start, end in plan:
        block = blocks[start]
        if block.chain is not None:
            groups.setdefault(block.chain, {})[block.name.rpartition(".")[2]] = end - start
        elif "forward" not in vars(module := model.get_submodule(block.name)):
            module.forward = kept(module.forward)
    for name, lengths in groups.items():
        chain, steps, at = model.get_submodule(name), [], 0
        keys, members = list(chain._modules), list(chain)
        while at < len(members):
            length = lengths.get(keys[at], 1)
            run = partial(_in_turn, members[at : at + length])
            steps.append(kept(run) if keys[at] in lengths else run)
            at += length
        chain.forward = partial(_in_turn, steps)


def _in_turn(steps: list[Any], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value
