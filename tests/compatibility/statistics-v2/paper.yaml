# Made-up data: base takes 8 and 32 ms, and ours 4 and 8.
datasets:
  runs: data/runs.csv
figures:
  bar: {kind: bar, data: runs, x: model, y: t, by: system, per: seed, speedup: {system: base}, summary: geomean}
  bounded: {kind: bar, data: runs, x: model, y: t, by: system, where: {seed: 0}, bounds: sd_ms}
  line: {kind: line, data: runs, along: batch, x: served, y: t, by: system, per: seed, speedup: base}
  smooth: {kind: line, data: runs, x: batch, y: t, by: system, smooth: 2, gaps: true}
  whiskers: {kind: line, data: runs, x: batch, y: t, by: system, where: {seed: 0}, bounds: sd_ms, whiskers: true}
