"""People, rooms and their echoes, as device bytes."""
