series:
  06-FGD: FGD
  05-BestFit: BestFit
  04-GpuPacking: Packing
  03-GpuClustering: Clustering
  02-DotProd: DotProd
  01-Random: Random
datasets:
  allocation:
    path: fgd/analysis_allo_discrete.csv
    melt: {columns: "[0-9]+", into: [Arrived workload (%), allocated]}
    derive: {Unallocated GPUs (%): 100 - allocated}
  fragmentation:
    path: fgd/analysis_frag_discrete.csv
    melt: {columns: "[0-9]+", into: [Arrived workload (%), Fragmented GPUs (%)]}
figures:
  fgd-unallocated:
    kind: line
    data: allocation
    where: {workload: openb_pod_list_default}
    x: arrived_workload
    y: unallocated_gpus
    by: sc_policy
    estimate: median
    error: iqr
    marks: [{through: [[0, 100], [100, 0]], label: Ideal, linestyle: dotted}]
    axes: {xlim: [75, 120], ylim: [0, 25]}
  fgd-fragmentation:
    kind: line
    data: fragmentation
    where: {workload: openb_pod_list_default}
    x: arrived_workload
    y: fragmented_gpus
    by: sc_policy
    estimate: median
    error: iqr
    axes: {xlim: [0, 120], ylim: [0, 20]}
  fgd-multigpu:
    kind: bar
    data: allocation
    derive: {share: "right(workload, 2) || '%'"}
    filter: workload LIKE '%multigpu%'
    where: {arrived_workload: 100}
    x: share
    y: unallocated_gpus
    by: sc_policy
    hatch: sc_policy
    error: sd
    values: {format: ".1f%", series: 06-FGD}
    axes: {xlabel: Share of multi-GPU tasks}
