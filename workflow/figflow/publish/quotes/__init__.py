"""What the paper's text quotes: the macros of `numbers`, and `tables`."""
