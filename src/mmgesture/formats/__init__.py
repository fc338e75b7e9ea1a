"""Vendor bytes and text, to and from radar values."""
