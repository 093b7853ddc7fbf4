import os

# Before JAX starts: simulated devices, and strict rules that expose accidental broadcasting.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "8")
os.environ.setdefault("JAX_NUMPY_RANK_PROMOTION", "raise")
os.environ.setdefault("MPLBACKEND", "agg")

from typing import NamedTuple

import hypothesis
import pytest

from glove_jax.cli.main import main

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*args):
        capsys.readouterr()
        try:
            status = main(list(map(str, args)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one line of error and no output, and return that line."""

    def run(*args):
        status, out, err = cli(*args)
        errors = [line for line in err.splitlines() if "error:" in line]
        assert status != 0 and out == ""
        assert errors == err.splitlines()[-1:] and errors
        return errors[0]

    return run
