"""Hand gestures from a millimetre-wave radar, from raw bytes to events."""
