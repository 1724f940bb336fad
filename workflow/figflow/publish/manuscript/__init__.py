"""The author's LaTeX: typeset, checked, and packed for arXiv."""
