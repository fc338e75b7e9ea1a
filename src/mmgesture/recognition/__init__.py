"""The model file, the spotter and the streaming recogniser."""
