"""From a user's files, or the phantoms, to patients in their four roles."""
