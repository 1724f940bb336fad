"""A build system for the figures of machine-learning systems papers."""
