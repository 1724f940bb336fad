"""Measurements. No file in data/ is a rule's output, since Snakemake deletes those."""

import sys

from figflow.trials import orders as _orders

_QUEUE = _orders.Queue(PLAN.trials, _SNAKEMAKE.on_cluster, _SNAKEMAKE.offer_resource, _SNAKEMAKE.is_dry)


rule trials:
    """Run the measurements that are missing."""
    input:
        _QUEUE.receipts,


rule measure_point:
    input:
        _QUEUE.order,
        _QUEUE.after,
    output:
        _orders.RECEIPT,
    threads: _QUEUE.need("threads")
    resources:
        gpu=_QUEUE.need("gpu"),
        cpu_trial=_QUEUE.need("cpu_trial"),
        mem_mb=_QUEUE.need("mem_mb"),
        runtime=_QUEUE.need("runtime"),
    params:
        python=sys.executable,
    shell:
        "{params.python:q} -P -m figflow.trials.runner {input[0]:q} {output:q} {threads}"
