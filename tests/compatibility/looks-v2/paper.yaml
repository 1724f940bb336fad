series:
  ours: {label: {math: 'Ours, $\beta_1$'}}

datasets:
  runs: runs.csv
  dated: {path: runs.csv, columns: {time: day}}

figures:
  lines: {kind: line, data: runs, x: batch, y: speed, by: system, dash: gpu, marker: mode}
  cdf: {kind: cdf, data: runs, x: speed, by: system, dash: gpu}
  points: {kind: scatter, data: runs, x: batch, y: speed, by: system, marker: gpu, size: cost}
  bars: {kind: bar, data: runs, where: {mode: eager}, x: batch, y: speed, by: system, hatch: gpu}
  axes:
    kind: line
    data: runs
    where: {gpu: a100, mode: eager}
    x: batch
    y: speed
    by: system
    legend: below
    legend_columns: 1
    axes: {xscale: log2, yticks: [auto, 34], yformat: x, grid: y}
  even:
    kind: line
    data: runs
    where: {gpu: a100, mode: eager}
    x: batch
    y: speed
    by: system
    legend: upper left
    axes: {xscale: even, yticks: {every: 15}}
  dates:
    kind: line
    data: dated
    where: {gpu: a100, mode: eager}
    y: speed
    by: system
    zero: calendar
    legend: right
