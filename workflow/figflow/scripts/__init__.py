"""Hosting users' own Python: scripts, tweaks and readers."""
