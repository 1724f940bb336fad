# data/trials/ holds what figflow recorded on a CPU, and manifest.json is this paper's artifact's.
trials:
  main:
    command: "{python} train.py {policy} {size} {out}"
    device: cpu
    repeats: 2
    grid: {policy: [base, ours], size: [1, 2]}
    previously: {size: 1}
  watched: {command: "true", watch_gpu: 50ms} # never measured

datasets:
  losses: {trial: main, file: history.csv}
  printed: {trial: main, file: output.txt, pattern: 'loss=(?P<loss>\d+)', timezone: UTC, offset: 0s}
  first: {trial: main, take: 1, file: metrics.json}

figures:
  losses: {kind: line, data: losses, x: step, y: loss, by: [policy, size]}
  printed: {kind: bar, data: printed, x: size, y: loss, by: policy}
  final: {kind: bar, data: main, x: size, y: final_loss, by: policy}
