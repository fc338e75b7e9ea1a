"""Transforms, clutter removal, CFAR and beamforming."""
