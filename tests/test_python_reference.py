"""docs/python.md against the package: the same names, with the same signatures."""

import inspect
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

import glove_jax

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").partition("\n## ")[2]
ENTRIES = [
    *re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL),
    *re.findall(r"`(.*?)`", " ".join(re.findall(r"^\|(.*?)\|", PAGE, re.MULTILINE))),  # the first column
]
DOCUMENTED = {entry.partition("(")[0]: entry for entry in ENTRIES}
THE_REST_OF = {"vocab": "count", "documents": "count", "sweep": "train"}  # what "..." stands for
# Members that only the package uses. A new one goes here or on the page.
INTERNAL = {
    *("Counts.folder_of", "Counts.made", "Vocabulary.of_folder", "Vectors.index"),
    *("Run.finish", "Run.provenance", "Run.unloaded"),
    *("Sweep.curves", "Sweep.groups", "Sweep.note", "Sweep.of", "Sweep.write_csv"),
}


def resolve(name):
    return reduce(getattr, name.split("."), glove_jax)


def parameters(function):
    """Less `**unknown`, which only refuses."""
    found = inspect.signature(function).parameters.values()
    return [
        (p.name, p.kind, p.default)
        for p in found
        if p.name not in ("self", "unknown") or p.default != p.empty
    ]


def members(name):
    value = resolve(name)
    if inspect.ismodule(value):
        return value.__all__
    if not inspect.isclass(value):
        return []
    inherited = [
        *(member for base in value.__bases__ for member in dir(base)),
        *getattr(value, "_fields", ()),
    ]
    return [member for member in vars(value) if not member.startswith("_") and member not in inherited]


def test_the_page_has_every_public_name_and_no_other():
    assert {name.partition(".")[0] for name in DOCUMENTED} == set(glove_jax.__all__)


def test_the_page_has_every_member_that_is_not_internal():
    found = {f"{name}.{member}" for name in glove_jax.__all__ for member in members(name)}
    assert found - set(DOCUMENTED) == INTERNAL


@pytest.mark.parametrize("name", [name for name, entry in DOCUMENTED.items() if "(" in entry])
def test_a_signature_is_as_the_page_gives_it(name):
    listed = DOCUMENTED[name].removeprefix(name)[1:-1]
    written, actual = (
        parameters(eval(f"lambda {listed.replace(chr(10), '').removesuffix('...')}: None")),
        parameters(resolve(name)),
    )
    if listed.endswith("..."):
        shared = parameters(resolve(THE_REST_OF[name]))
        actual = [parameter for parameter in actual if parameter in written or parameter not in shared]
    assert written == actual


def test_every_attribute_on_the_page_exists_and_is_no_method():
    stored = ROOT / "tests" / "stored"
    run = glove_jax.Run.load(stored / "format-1")
    instances = {
        "Counts": glove_jax.Counts.load(run.path),
        "Objective": glove_jax.objectives.Glove(),
        "Params": run.params,
        "Run": run,
        "Sweep": glove_jax.Sweep.load(stored / "format-1-kinds" / "sweep"),
        "Vectors": run.vectors,
        "Vocabulary": run.vocabulary,
    }
    for kind, attribute in (entry.split(".") for entry in ENTRIES if "." in entry and "(" not in entry):
        assert not callable(getattr(instances[kind], attribute))


def test_the_objectives_can_be_the_first_thing_that_is_asked_for():
    """In this process, other imports would hide a name that cannot load itself."""
    subprocess.run(
        [sys.executable, "-c", "import glove_jax; glove_jax.objectives.Glove"], check=True, cwd=ROOT
    )
