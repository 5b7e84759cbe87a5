"""Real patients' ids, names, dates and UIDs in the synthetic files' names, headers and text."""
