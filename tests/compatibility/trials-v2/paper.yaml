trials:
  t: {command: "true", device: cpu, grid: {n: 1}, previously: {n: 1}}
