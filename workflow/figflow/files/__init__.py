"""Bytes on disk: reading them whatever their packing, and writing them whole or not at all."""
