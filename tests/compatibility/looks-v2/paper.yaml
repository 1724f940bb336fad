series:
  ours: {label: {math: 'Ours, $\beta_1$'}}

datasets:
  runs: runs.csv

figures:
  lines: {kind: line, data: runs, x: batch, y: speed, by: system, dash: gpu, marker: mode}
  cdf: {kind: cdf, data: runs, x: speed, by: system, dash: gpu}
  points: {kind: scatter, data: runs, x: batch, y: speed, by: system, marker: gpu, size: cost}
  bars: {kind: bar, data: runs, where: {mode: eager}, x: batch, y: speed, by: system, hatch: gpu}
