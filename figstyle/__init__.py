"""Exactly sized, print-ready matplotlib figures."""
