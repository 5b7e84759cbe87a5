"""Gates: how far each candidate lies from the training images."""
