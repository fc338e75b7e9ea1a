"""Boards and capture cards, and stand-ins for them. Nothing here has a default address."""
