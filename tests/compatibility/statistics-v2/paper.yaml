# Made-up data: base takes 8 and 32 ms, and ours 4 and 8.
datasets:
  runs: data/runs.csv
figures:
  bar: {kind: bar, data: runs, x: model, y: t, by: system, per: seed, speedup: {system: base}, summary: geomean}
  bounded: {kind: bar, data: runs, x: model, y: t, by: system, where: {seed: 0}, bounds: sd_ms}
  line: {kind: line, data: runs, along: batch, x: served, y: t, by: system, per: seed, speedup: base}
  smooth: {kind: line, data: runs, x: batch, y: t, by: system, smooth: 2, gaps: true}
  whiskers: {kind: line, data: runs, x: batch, y: t, by: system, where: {seed: 0}, bounds: sd_ms, bands: false}
  cells: {kind: heatmap, data: runs, x: model, y: system, value: t, per: seed, speedup: base, values: ".1fx"}
  box: {kind: box, data: runs, x: model, y: t, by: system, hatch: system, speedup: base}
  violin: {kind: violin, data: runs, x: model, y: t, by: system, hatch: system, speedup: base}
  area: {kind: area, data: runs, x: batch, y: t, by: system, estimate: sum, per: seed}
