"""`figflow verify`: a rebuild from the raw data, against the record in expected/."""
