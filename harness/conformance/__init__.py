"""Does a plugin keep its contract? One file of checks for each kind."""
