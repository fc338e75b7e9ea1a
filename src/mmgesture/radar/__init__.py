"""Chirp settings, boards, rigs and frames: values, with no I/O."""
