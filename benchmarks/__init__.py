"""Speed, scale and validity. Run each from the top of the repository, as `python -m`."""
