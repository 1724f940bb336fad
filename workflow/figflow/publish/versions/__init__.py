"""The paper in git: `figflow diff` and `figflow push`."""
