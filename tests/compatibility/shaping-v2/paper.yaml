# The keys that shape data. The numbers in data/ are made up.
trials:
  main: {command: "true", grid: {n: [1]}}
datasets:
  runs:
    path: [data/base.csv, data/ours.csv]
    header: 1
    melt: {columns: "[0-9]+", into: [batch, time_s]}
    derive: {samples_per_s: batch / time_s}
    filter: batch > 0
  joined:
    sources: {base: {path: data/base.csv, header: 1}, ours: {path: [data/ours.csv], header: 1}}
    melt: {columns: ["8", "16"]}
    derive: {twice: 2 * value}
    filter: [model = 'a', name = 16]
  measured:
    trial: main
    melt: {columns: [time_ms]}
    derive: {twice: 2 * value}
    filter: twice > 0
  totals:
    sql: SELECT file, min(time_s) AS least_s, max(time_s) AS most_s FROM runs GROUP BY file
    melt: {columns: [least, most], into: [bound, time_ms]}
    derive: {late_ms: time_ms + 1}
    filter: bound = 'most'
figures:
  rate:
    kind: bar
    data: runs
    derive: {hundreds: 100 * samples_per_s}
    filter: model = 'a' AND batch = 16
    x: file
    y: hundreds
  joined: {kind: bar, data: joined, x: source, y: twice}
  totals: {kind: bar, data: totals, x: file, y: late_ms}
  script: {script: plot.py, data: runs, derive: {half_s: time_s / 2}, filter: half_s >= 3}
