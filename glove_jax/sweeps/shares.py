"""Dividing the devices among points, and keeping each share of them busy."""

import math
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from jax.sharding import Mesh

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError, Interrupted
from glove_jax.sharding import capacity
from glove_jax.sharding.capacity import Footprint
from glove_jax.sharding.mesh import mesh_of, on_cpu
from glove_jax.training.loop import Turn
from glove_jax.training.signals import deferred_signals

Item = TypeVar("Item")

SCALING = 0.75  # n devices are taken to train a point n^SCALING times as fast as one
SECONDS_TO_COMPILE = 2  # for each share, since a program is compiled for its own devices
SECONDS_TO_START = 1  # and to save a point, however many devices it has
# For a cell and a dimension, in 25 epochs on a CPU core. With the real epochs in its place, extending a
# sweep could change its shares, and so its rounding.
SECONDS_TO_TRAIN = 1.25e-8
LAYOUT_BYTES_A_CELL = 16  # a guess, from before the layout is made
IN_HAND = 3  # points of a share: one starts, one trains, and one is scored and saved
MOST_IN_HAND = 8  # an accelerator's epochs may take far less time than the host needs for the rest
AFTER_AN_ERROR = 15  # stands for a signal


class Shares(NamedTuple):
    meshes: list[Mesh]
    footprint: Footprint  # of all the points in hand


def divide(
    mesh: Mesh, one: Footprint, points: int, cells: int, parallel: int | None, budget: Budget
) -> Shares:
    """Equal shares of `mesh`: `parallel` of them, or the quickest number that keeps the counts resident."""

    def shares(number: int, in_hand: int) -> Shares:
        size = mesh.size // number
        meshes = [mesh_of(mesh.devices[k * size :][:size]) for k in range(number)]
        return Shares(meshes, one._replace(shares=number, points=in_hand))

    def fits(chosen: Shares) -> bool:
        layout = LAYOUT_BYTES_A_CELL * cells
        return not capacity.placement(chosen.footprint, layout, chosen.meshes[0], budget).streamed

    def time(number: int) -> float:
        each = SECONDS_TO_START + SECONDS_TO_TRAIN * cells * one.dim / (mesh.size // number) ** SCALING
        return math.ceil(points / number) * each + number * SECONDS_TO_COMPILE

    if parallel:
        number = min(parallel, points)
        capacity.check((least := shares(number, 1)).footprint, least.meshes[0], budget)
    else:
        possible = [n for n in range(1, min(points, mesh.size) + 1) if n == 1 or fits(shares(n, 1))]
        number = min(possible, key=time)
    wanted = IN_HAND if on_cpu(mesh) else min(MOST_IN_HAND, max(IN_HAND, budget.workers // number))
    choices = (shares(number, k) for k in range(min(wanted, math.ceil(points / number)), 1, -1))
    return next(filter(fits, choices), shares(number, 1))


def check_parallel(parallel: int | None, mesh: Mesh) -> None:
    if parallel and parallel > mesh.size:
        raise GloveError(f"--parallel {parallel} needs a device for each point, and there are {mesh.size}")


def in_shares(
    work: Callable[[Item, int, Turn], None], items: Sequence[Item], shares: Footprint, can_save: bool
) -> None:
    """Call `work(item, share, turn)` for each item in threads, with a few in hand on every share.

    A signal or the first error lets each finish its epoch and save, and is then raised.
    """
    signals: list[int] = []
    errors: list[BaseException] = []
    turns = [Turn(threading.Lock(), signals) for _ in range(shares.shares)]
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    places = shares.shares * shares.points
    for place in range(places):
        free.put(place % shares.shares)

    def one(item: Item, share: int) -> None:
        try:
            work(item, share, turns[share])
        except BaseException as error:
            errors.append(error)
            signals.append(AFTER_AN_ERROR)
        finally:
            free.put(share)

    with deferred_signals(can_save, signals), ThreadPoolExecutor(places) as pool:
        try:
            for item in items:
                share = free.get()
                if signals:
                    break
                pool.submit(one, item, share)
            pool.shutdown()
        except BaseException:
            signals.append(AFTER_AN_ERROR)
            raise
    if failures := [error for error in errors if not isinstance(error, Interrupted)]:
        raise failures[0]
    if signals:
        raise Interrupted("stopped and saved; run the same command to resume", signals[0])
