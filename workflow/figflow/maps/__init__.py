"""Memory maps: who holds which addresses at one moment, and the viewer that steps through them."""
