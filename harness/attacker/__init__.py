"""How the attacks see through a disguise: an encoder shortlists, and registration decides."""
