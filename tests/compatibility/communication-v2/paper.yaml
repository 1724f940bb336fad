# The trace is made up.
venue: mlsys
datasets:
  trace: {path: trace.json, communication: [ring_push]}
  joined:
    sources:
      gpu: {path: trace.json, communication: ring_push}
figures:
  work: {kind: ranks, data: trace}
  joined: {kind: ranks, data: joined}
