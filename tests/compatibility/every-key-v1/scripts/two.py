import sys
from pathlib import Path

import matplotlib.pyplot as plt

import figflow

plt.plot([0, 1], [0, len(Path("data/power.txt").read_text().split())])
plt.savefig("first.png")
plt.figure()
memory = figflow.dataset()["memory"]
plt.step(memory["time_s"], memory["bytes"] * int(sys.argv[2]), where="post")
plt.xlabel("Time (s)")
plt.savefig("second.png")
