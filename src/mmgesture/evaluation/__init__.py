"""Metrics for clips and for continuous streams."""
