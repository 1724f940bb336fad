import json
import sys
from pathlib import Path

from policy import COST

policy, size, out = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
loss = COST[policy] * size * json.loads(Path("cfg.json").read_text())["scale"]
(out / "history.csv").write_text(f"step,loss\n0,{2 * loss}\n1,{loss}\n")
(out / "metrics.json").write_text(json.dumps({"final": {"loss": loss}}))
print(f"loss={loss}")
