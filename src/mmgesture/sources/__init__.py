"""Captures as streams of frames."""
