"""From several radars' frames to hands and their velocity vectors."""
