"""`hsic cka`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import hsic
from hsic.cli.options import KernelFlags, Names, Switch
from hsic.cli.terminal import show
from hsic.cli.writing import check_picture, write_picture
from hsic.inputs.activations import read_activations
from hsic.runtime.arrays import Array
from hsic.similarity.layers import select


def cka(
    a: Path,
    b: Path | None = None,
    /,
    *,
    layers_a: Names = (),
    layers_b: Names = (),
    stacked: Switch = False,
    confidence_level: float | None = None,
    n_resamples: Annotated[int | None, Parameter(alias="--permutations")] = None,
    null: Literal["auto", "permutation"] = "auto",
    seed: int = 0,
    plot: Path | None = None,
    json: Switch = False,
    measuring: KernelFlags = KernelFlags(),
) -> None:
    """Compare the layers of two networks by CKA. The kernel is linear unless another is named.

    Each array is a layer with one row, of any shape, per example. Examples with missing values are dropped and counted.

    Parameters
    ----------
    a
        A .npy, .npz or .safetensors file of activations.
    b
        The same for the other network, on the same examples. Left out, A is compared with itself.
    layers_a
        An array of A to use, where * stands for anything but a dot. Repeat for more. The default is all.
    layers_b
        The same for B.
    stacked
        The first axis of each array counts layers, and the second examples.
    confidence_level
        Such as 0.95, for an interval in each cell.
    n_resamples
        Such as 999, for a permutation p-value in each cell.
    null
        Use permutation if the rows are independent draws. The default allows for copied rows and sequences.
    seed
        The seed of the permutations.
    plot
        Write the heatmap to this .png, .svg or .pdf file.
    json
        Print the whole result as JSON.
    """
    kernel = measuring.kernels(default="linear")
    if plot is not None:
        check_picture(plot)
    b = b or (a if layers_b else None)
    grid = hsic.cka_matrix(
        _layers(a, layers_a, stacked),
        None if b is None else _layers(b, layers_b, stacked),
        (kernel[0], kernel[1]),
        measuring.estimator,
        confidence_level=confidence_level,
        n_resamples=n_resamples,
        null=hsic.Permutation() if null == "permutation" else None,
        nan_policy="omit",
        rng=seed,
    )
    if plot is not None:
        write_picture(grid.plot(names=(a.name, (b or a).name)), plot)
    show(grid, as_json=json)


def _layers(path: Path, patterns: tuple[str, ...], stacked: bool) -> dict[str, Array]:
    """Read the file, and say on standard error how its axes were taken."""
    arrays = read_activations(path)
    layers = {name: arrays[name] for name in (select(list(arrays), patterns, str(path)) if patterns else arrays)}
    for name, array in layers.items():
        if array.ndim < 1 + stacked or array.dtype.kind not in "fiub":
            raise ValueError(
                f"{name!r} in {path} is no {'stack of layers' if stacked else 'layer'}: it has shape {array.shape} "
                f"and type {array.dtype}. Name the arrays to compare with --layers-a and --layers-b."
            )
    if stacked:
        layers = {f"{name}[{i}]": layer for name, array in layers.items() for i, layer in enumerate(array)}
    if layers:
        first, count = next(iter(layers.values())), len(layers)
        hint = " If the first axis counts layers, pass --stacked." * (count == 1 and first.ndim > 2 and not stacked)
        print(f"Read {count} layer{'s' * (count > 1)} of {len(first):,} examples from {path}.{hint}", file=sys.stderr)
    return layers
