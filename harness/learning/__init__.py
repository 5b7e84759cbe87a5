"""What every trained method shares: the training loop, augmentation, batched inference."""
