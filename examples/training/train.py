"""Train a small character model with one way of batching, and then time its inference."""

import argparse
import csv
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path

import batching
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

WIDTH, HEADS, BATCH = 64, 2, 32


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.characters = nn.Embedding(256, WIDTH)
        self.positions = nn.Embedding(batching.LONGEST, WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )
        self.head = nn.Linear(WIDTH, 256)

    def forward(self, tokens: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """The mean loss of each character but a sequence's first, whatever the rows' layout."""
        x = self.characters(tokens) + self.positions(positions)
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # A character sees back to the start of its own sequence, and no further.
        column = torch.arange(tokens.shape[1])
        back = column[:, None] - column
        seen = (back >= 0) & (back <= positions[:, None, :, None])
        attended = nn.functional.scaled_dot_product_attention(q, k, v, attn_mask=seen)
        x = x + attended.transpose(1, 2).flatten(2)
        logits = self.head(x + self.mlp(x))
        targets = tokens.masked_fill(positions == 0, -1).roll(-1, dims=1)
        return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=-1)


def batches(
    texts: list[bytes], method: str, size: int, seed: int
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Tokens and their positions, both 0 for padding. A seed gives every method the same text."""
    chance, longest = random.Random(seed), max(map(len, texts))
    while True:
        rows, width = batching.METHODS[method](chance.sample(texts, size), longest)
        tokens = [list(b"".join(row).ljust(width, b"\0")) for row in rows]
        positions = [[at for text in row for at in range(len(text))] for row in rows]
        padded = [row + [0] * (width - len(row)) for row in positions]
        yield torch.tensor(tokens), torch.tensor(padded)


def train(model: Model, texts: list[bytes], seed: int, args: argparse.Namespace) -> dict:
    optimizer = torch.optim.AdamW(model.parameters(), lr=6e-3)
    data = batches(texts, args.method, BATCH, seed)
    elapsed, padding, cells = 0.0, 0, 0
    with SummaryWriter(args.out / "tensorboard" / f"seed{seed}") as board:
        for step in range(args.steps):
            start = time.perf_counter()
            tokens, positions = next(data)
            loss = model(tokens, positions)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            elapsed += time.perf_counter() - start
            padding, cells = padding + int((tokens == 0).sum()), cells + tokens.numel()
            board.add_scalar("loss", loss.item(), step)
            board.add_scalar("elapsed_s", elapsed, step)
    return {
        "seed": seed,
        "train_s": elapsed,
        "padding_percent": 100 * padding / cells,
        "final_loss": loss.item(),
    }


@torch.inference_mode()
def serve(model: Model, texts: list[bytes], method: str) -> Iterator[tuple[int, float]]:
    for size in (4, 8, 16, 32, 64):
        data = batches(texts, method, size, seed=0)
        model(*next(data))
        for _ in range(40):
            start = time.perf_counter()
            model(*next(data))
            yield size, 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=["names", "code", "prose"], required=True)
    parser.add_argument("--method", choices=batching.METHODS, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    torch.set_num_threads(1)
    texts = batching.corpus(args.corpus)
    # The first step of a process is slow, and would count against the first seed.
    Model()(*next(batches(texts, args.method, BATCH, seed=0))).backward()
    metrics = []
    for seed in range(args.seeds):
        torch.manual_seed(seed)
        model = Model()
        metrics.append(train(model, texts, seed, args))
    (args.out / "metrics.json").write_text(json.dumps(metrics))
    with (args.out / "latency.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("batch_size", "latency_ms"), *serve(model, texts, args.method)]
        )


if __name__ == "__main__":
    main()
