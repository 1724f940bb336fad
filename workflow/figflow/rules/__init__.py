"""Snakemake wiring, and the only code that touches Snakemake's internals."""
