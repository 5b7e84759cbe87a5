"""AsynDGAN's parties and messages: a centre with the generator, and sites with the images."""
