"""How the attacks see through a disguise: a search shortlists, and registration decides."""
