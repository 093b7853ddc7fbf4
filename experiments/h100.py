"""Compile epochs for H100s on a machine with none, and check their collectives and our forecast of memory.

    pip install --no-deps jax-cuda13-pjrt==VERSION jax-cuda13-plugin==VERSION     # JAX's own; 400 MB
    python -m experiments.h100 --cuda /usr/local/cuda

It needs the CUDA toolkit's ptxas, and no data: a layout's shapes follow from a Zipfian law. Nothing is run or
autotuned, so it shows no time. It prints the table of docs/accelerators.md, and fails if a check does.
"""

import argparse
import itertools
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
import optax
from jax._src import compiler, xla_bridge
from jax._src.interpreters import mlir
from jax.sharding import Mesh, NamedSharding

from experiments.scale import zipfian_shares
from glove_jax.model import constants
from glove_jax.model.models import PLAIN, params_shapes
from glove_jax.model.objective import sums_all_cells
from glove_jax.model.objectives import OBJECTIVES, Glove
from glove_jax.model.optimizer import as_pytree
from glove_jax.model.penalty import Penalty
from glove_jax.sharding import counts, noise
from glove_jax.sharding.arrays import padded_shapes
from glove_jax.sharding.kernels import Data
from glove_jax.sharding.layout import Batching, Layout, draw_shifts, minibatches_for
from glove_jax.sharding.mesh import SPLIT, WHOLE, batching_for, mesh_of
from glove_jax.sharding.stream import Stream
from glove_jax.training import update
from glove_jax.training.recipe import Recipe
from glove_jax.training.settings import TrainSettings
from glove_jax.training.state import State, state_shapes

H100 = """platform_name: "CUDA" device_description_str: "H100" dnn_version_info { major: 9 minor: 7 }
gpu_device_info {
  cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  device_memory_size: 84942979072 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
}"""
COLLECTIVES = "all-gather|reduce-scatter|all-reduce|all-to-all|collective-permute"
FEW_NUMBERS = 100_000  # a collective on fewer costs only its latency
WINDOW = 10
HEADER = (
    "| Cells | H100s | Recipe | Layout | An epoch | A gradient | Forecast |\n|--:|--:|---|--:|--:|--:|--:|"
)


class Corpus(NamedTuple):
    words: int
    tokens: float


CORPORA = {"small": Corpus(67_879, 17e6), "paper": Corpus(400_000, 6e9)}


def expected_layout(corpus: Corpus, batching: Batching) -> Layout:
    """Of independent tokens, with every word of a block taken to be as frequent as the block's mean."""
    edge, length = constants.TILE_EDGES[-1], constants.LONGEST_SEGMENT
    starts = np.arange(0, corpus.words, edge)
    sizes = np.diff(starts, append=corpus.words)
    shares = np.add.reduceat(zipfian_shares(corpus.words), starts) / sizes
    filled = -np.expm1(-2 * WINDOW * corpus.tokens * np.outer(shares, shares))
    dense, cells = filled >= constants.TILE_DENSITY, int(sizes @ filled @ sizes)
    return Layout(
        totals=np.zeros((2, corpus.words), np.float32),
        order=np.arange(corpus.words),
        corner=np.zeros((0, 0), np.float32),
        dense=dense,
        cells=cells,
        sides=1,
        edge=edge,
        length=length,
        minibatches=minibatches_for(corpus.words, cells),
        tiles=int(np.triu(dense).sum()),
        segments=int(sizes @ np.ceil((filled * ~dense) @ sizes / length)),
        batching=batching,
    )


def recipes(dim: int) -> dict[str, Recipe]:
    settings = TrainSettings(dim=dim, init="fitted")
    adam = as_pytree(optax.chain(optax.clip_by_global_norm(1.0), optax.adam(0.01)))
    return {name: Recipe(settings, kind()) for name, kind in OBJECTIVES.items()} | {
        "tied": Recipe(replace(settings, tied=True), Glove()),
        "adam": Recipe(settings, Glove(), adam),
    }


class Programs(NamedTuple):
    epoch: Any
    gradient: Any  # which gives a run its first loss, beside the state
    noise: Any
    state: State


def compiled(recipe: Recipe, layout: Layout, mesh: Mesh, streamed: bool) -> Programs:
    """With the arguments that training would give them, as shapes."""

    def like(tree: Any, spec: Any) -> Any:
        sharding = NamedSharding(mesh, spec)
        return jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding),
            tree,
            is_leaf=lambda node: hasattr(node, "shape"),
        )

    words, pair = len(layout.order), like(np.empty((2, layout.rows), np.float32), WHOLE)
    tiles, segments = [Stream([], kind, mesh) if streamed else like(kind, SPLIT) for kind in layout.specs]
    shifts = like(draw_shifts(layout, np.random.default_rng(0)), SPLIT)
    data = Data(tiles, segments, pair, like(np.float32(0), WHOLE), shifts=shifts)
    drawing = None
    if sums_all_cells(recipe.objective):
        blocks = noise.dealt_blocks(layout)
        bits = np.empty((*blocks.shape, 2, layout.minibatches, constants.NOISE_SAMPLES), np.uint32)
        arguments = *like((blocks, bits), SPLIT), pair, layout.dense
        drawing = noise.on_devices.lower(*arguments, layout.edge, layout.minibatches, mesh).compile()
        data = data._replace(draws=like(drawing.out_info, SPLIT), noise_weights=pair)
    if recipe.own_optimizer is None and recipe.own_model is PLAIN:
        words = layout.rows
    else:
        ids, ranks = (np.empty(n, np.int32) for n in (layout.rows, words + -words % mesh.size))
        data = data._replace(ids=like(ids, WHOLE), ranks=like(ranks, WHOLE))
    state, params = padded_shapes((state_shapes(recipe, words), params_shapes(words, recipe.dim)), mesh)
    updates = recipe.updates(len(layout.order), layout.cells)
    order = like(np.empty((updates, layout.minibatches // updates), np.int32), WHOLE)
    parts = recipe.objective, Penalty(1.0), recipe.optimizer(), recipe.model, mesh, ""
    with callbacks_unbound():
        epoch = update.epoch.lower(state, data, order, *parts).compile()
        every = like(np.empty(layout.minibatches, np.int32), WHOLE)
        gradient = counts._gradient.lower(params, data, recipe.objective, every, mesh, "").compile()
    return Programs(epoch, gradient, drawing, state)


@contextmanager
def callbacks_unbound() -> Generator[None]:
    """A streamed epoch keeps its calls to the host, but only a working GPU can tie them to Python."""
    compile_only = compiler.backend_compile_and_load
    with (
        mock.patch.object(mlir.ModuleContext, "get_backend", return_value=None),
        mock.patch.object(compiler, "backend_compile_and_load", lambda *given: compile_only(*given[:4], ())),
    ):
        yield


def collectives(program: Any) -> Counter[str]:
    """Those on arrays, by kind."""
    found = re.findall(rf"= (.+?) ({COLLECTIVES})(?:-start)?\(", program.as_text())

    def numbers(shapes: str) -> int:
        return max(
            math.prod(map(int, filter(None, s.split(",")))) for s in re.findall(r"\[([\d,]*)\]", shapes)
        )

    return Counter(kind for shapes, kind in found if numbers(shapes) >= FEW_NUMBERS)


def compilers_memory(program: Any) -> int:
    """On each device."""
    use = program.memory_analysis()
    arguments_and_results = use.argument_size_in_bytes + use.output_size_in_bytes - use.alias_size_in_bytes
    return arguments_and_results + use.temp_size_in_bytes


def h100s(number: int) -> Mesh:
    """Through a private table, since `get_topology_desc` wants a working GPU (jax-ml/jax#28376)."""
    xla_bridge._discover_and_register_pjrt_plugins()
    if "cuda" not in xla_bridge._topology_factories:
        sys.exit("JAX's CUDA plugin is not installed: see --help")
    topology: Any = xla_bridge._topology_factories["cuda"]("", target_config=H100, topology=f"1x1x{number}")
    return mesh_of(topology._make_compile_only_devices())


def row(corpus: str, name: str, recipe: Recipe, mesh: Mesh, streamed: bool) -> tuple[str, list[str]]:
    """A line of the table, and what is wrong."""
    layout = expected_layout(CORPORA[corpus], batching_for(mesh))
    programs = compiled(recipe, layout, mesh, streamed)
    resident = 0 if streamed else layout.nbytes // mesh.size
    epoch, gradient = (compilers_memory(program) - resident for program in programs[:2])
    gradient += sum(math.prod(x.sharding.shard_shape(x.shape)) * 4 for x in jax.tree.leaves(programs.state))
    forecast = recipe.footprint(len(layout.order)).on_accelerator(mesh.size)

    documented = Counter(["all-gather", "reduce-scatter"] * (mesh.size > 1))
    faults = [f"has the collectives {dict(c)}" for c in map(collectives, programs[:2]) if c != documented]
    if programs.noise and collectives(programs.noise):
        faults.append("draws its noise with collectives")
    if forecast < max(epoch, gradient):
        faults.append("needs more memory than its forecast")
    where = "streamed" if streamed else f"{resident / 1e9:.2f}"
    sizes = " | ".join(f"{size / 1e9:.2f}" for size in (epoch, gradient, forecast))
    return f"| {layout.cells / 1e6:,.0f}M | {mesh.size} | {name} | {where} | {sizes} |", faults


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cuda", type=Path, default="/usr/local/cuda", help="the toolkit, with bin/ptxas")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--devices", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--dim", type=int, default=300)
    args = parser.parse_args(argv)
    os.environ["XLA_FLAGS"] = f"--xla_gpu_autotune_level=0 --xla_gpu_cuda_data_dir={args.cuda}"
    jax.config.update("jax_platforms", "cpu")

    print(f"JAX {jax.__version__}, d {args.dim}; GB on each device\n\n{HEADER}")
    wrong = []
    cases = args.corpora, map(h100s, args.devices), recipes(args.dim).items(), (False, True)
    for corpus, mesh, (name, recipe), streamed in itertools.product(*cases):
        line, faults = row(corpus, name, recipe, mesh, streamed)
        print(line, flush=True)
        wrong += [f"{line} {fault}" for fault in faults]
    if wrong:
        sys.exit("\n".join(wrong))
    print("\nEvery program has only the documented collectives, and fits in its forecast.")


if __name__ == "__main__":
    main()
