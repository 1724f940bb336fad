import pandas as pd


def read(path):
    pairs = [map(int, pair.split(":")) for pair in path.read_text().split()]
    return pd.DataFrame(pairs, columns=["step", "watts"])


def rename(figure, axes):
    axes[0].set_ylabel("Tweaked")
