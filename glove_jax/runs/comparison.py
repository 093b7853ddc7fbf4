"""Whether two configs describe the same computation."""

from collections.abc import Collection
from typing import Any

import numpy as np

from glove_jax._support.options import differences

NAMED_PARTS = ("objective", "optimizer", "model")  # known by their probes, so that they may be renamed
TOLERANCE = 5e-4  # of a probe: far above the rounding of any version of JAX


def changes(before: dict[str, Any], now: dict[str, Any], ignoring: Collection[str] = ()) -> str:
    """Name what differs, apart from the settings in `ignoring`, or return ""."""
    edited = [part for part, probes in before.get("probes", {}).items() if not _agree(probes, now, part)]
    renamed = [part for part in NAMED_PARTS if part not in edited]
    settings = {
        name: value for name, value in before["settings"].items() if name not in (*renamed, *ignoring)
    }
    if changed := differences(settings, now["settings"]):
        return changed
    if changed := differences(before.get("constants", {}), now.get("constants", {})):
        return f"the constants {changed}"
    edited += [
        name for name, value in before["fingerprints"].items() if value != now["fingerprints"].get(name)
    ]
    return "different " + " and ".join(name.replace("_", " ") for name in edited) if edited else ""


def _agree(probes: str, config: dict[str, Any], part: str) -> bool:
    a, b = (np.array(text.split(), float) for text in (probes, config.get("probes", {}).get(part, "")))
    return a.shape == b.shape and np.allclose(a, b, rtol=TOLERANCE, atol=1e-30, equal_nan=True)
