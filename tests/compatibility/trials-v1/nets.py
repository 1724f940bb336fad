import torch
from torch import nn


def chain(batch_size):
    def make_batch():
        return torch.randn(batch_size, 16), torch.randint(16, (batch_size,))

    blocks = [nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 16)) for _ in range(4)]
    return nn.Sequential(*blocks), make_batch


def unchanged(model, budget_bytes):
    return model
