"""One verdict on a ready set of synthetic images."""
