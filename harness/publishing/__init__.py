"""Results for people to read: the terminal board, the site, its tables, and exported images."""
