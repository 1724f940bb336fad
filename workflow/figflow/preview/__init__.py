"""Looking at data before it is a PDF."""
