"""What is trained and how: the loss, objectives, models, inits and the optimiser. Pure JAX, with no I/O."""
