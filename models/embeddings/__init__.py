"""Models with a vector for each entity, and what every scorer shares with them."""
