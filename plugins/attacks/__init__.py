"""Attacks: label-blind evidence of who was in the training set."""
