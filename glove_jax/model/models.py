"""Models: from the variables that the optimiser moves to the Params that the loss reads."""

import inspect
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
from flax.errors import FlaxError

from glove_jax._support.errors import GloveError, first_line
from glove_jax.model.params import Params

Variables = Any  # a pytree of arrays


class Tied(nn.Module):
    """W = W~. The biases stay apart."""

    @nn.compact
    def __call__(self, init: Params) -> Params:
        vectors = self.param("vectors", lambda _: (init.word + init.context) / 2)
        word_bias = self.param("word_bias", lambda _: init.word_bias)
        context_bias = self.param("context_bias", lambda _: init.context_bias)
        return Params(vectors, vectors, word_bias, context_bias)


@dataclass(frozen=True, eq=False)  # each is compiled apart, since a module may close over anything
class Model:
    """A Flax module, as two pure functions. Without one, the variables are the Params themselves."""

    module: nn.Module | None = None

    def __post_init__(self) -> None:
        if self.module is not None and not isinstance(self.module, nn.Module):
            raise GloveError(f"model must be an instance of a flax.linen.Module, not {self.module!r:.60}")

    @property
    def takes_init(self) -> bool:
        """Whether it is given the trainer's first Params, or has initialisers of its own."""
        return self.module is None or bool(inspect.signature(self.module.__call__).parameters)  # type: ignore[operator]

    def init(self, params: Params | None, key: jax.Array) -> tuple[Variables, Variables]:
        """The variables that are trained, and those that are not."""
        if self.module is None:
            return params, None
        arguments = [params] if self.takes_init else []
        collections = dict(nn.unbox(self.module.init(key, *arguments)))
        return collections.pop("params", {}), (collections, arguments)

    def apply(self, trained: Variables, fixed: Variables) -> Params:
        if self.module is None:
            return trained
        collections, arguments = fixed
        return self.module.apply({"params": trained, **collections}, *arguments)  # type: ignore[return-value]

    def shapes(self, params: Params | None) -> tuple[Variables, Variables, Params]:
        """Of what `init` and `apply` return, given those of the first Params."""
        try:
            trained, fixed = jax.eval_shape(lambda params: self.init(params, jax.random.key(0)), params)
            result = jax.eval_shape(self.apply, trained, fixed)
        except FlaxError as error:
            raise GloveError(
                "a model must be a pure function of its variables, with no dropout or batch statistics: "
                + first_line(error)
            ) from error
        if not isinstance(result, Params):
            raise GloveError(f"a model must return glove_jax.Params, not a {type(result).__name__}")
        if not jax.tree.leaves(trained):
            raise GloveError("the model has nothing to train: declare its arrays with self.param")
        if params is not None and (found := _listed(result)) != _listed(params):
            raise GloveError(f"for these counts and dim a model must return {_listed(params)}, not {found}")
        return trained, fixed, result


def _listed(params: Params) -> str:
    return ", ".join(f"{array.dtype}{list(array.shape)}" for array in params)


def params_shapes(words: int, dim: int) -> Params:
    return Params(*(jax.ShapeDtypeStruct(shape, "float32") for shape in [(words, dim)] * 2 + [(words,)] * 2))


def names_of(variables: Variables) -> Variables:
    """The same tree, with each array replaced by its own name, such as "word_bias"."""
    return jax.tree.map_with_path(lambda path, _: jax.tree_util.keystr(path[-1:], simple=True), variables)


PLAIN, TIED = Model(), Model(Tied())
