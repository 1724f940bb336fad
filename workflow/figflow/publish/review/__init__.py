"""Where a built result came from, and what `check` says of it."""
