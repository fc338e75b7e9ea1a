"""Stored recordings, importers and splits."""
