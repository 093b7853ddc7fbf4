from glove_jax.cli.process import run

run()
