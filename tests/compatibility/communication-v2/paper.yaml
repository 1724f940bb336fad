# The trace is made up.
venue: mlsys
datasets:
  trace: {path: trace.json, communication: [ring_push]}
figures:
  work: {kind: ranks, data: trace}
