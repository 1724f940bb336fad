"""Clock alignment, windows, running totals and curve reduction."""
