"""What a network sees of each frame."""
