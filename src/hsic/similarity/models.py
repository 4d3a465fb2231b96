"""The CKA grid of two torch modules on one data loader."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.inputs.variables import NanPolicy
from hsic.kernels.custom import KernelChoice, one_each
from hsic.kernels.simple import Linear
from hsic.runtime.arrays import Array, Tensor, is_tensor, to_numpy
from hsic.runtime.extras import require_extra
from hsic.runtime.randomness import Seed
from hsic.similarity.example_axes import Output, example_axis, puts_time_first
from hsic.similarity.layers import select
from hsic.similarity.results import CKAMatrix
from hsic.similarity.streaming import CKAAccumulator

Step = Callable[[Any, Any], Any]


def cka_models(
    model_a: Any,
    model_b: Any,
    loader: Iterable[Any],
    layers_a: str | Iterable[str],
    layers_b: str | Iterable[str] | None = None,
    *,
    forward: Step | tuple[Step | None, Step | None] | None = None,
    pool: Step | tuple[Step | None, Step | None] | None = None,
    progress: bool = True,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    memory: float = 2**30,
    confidence_level: float | None = None,
    n_resamples: int | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> CKAMatrix:
    """Run both models once over `loader`, in evaluation mode and without gradients, and compare their layers.

    The models are left as they were, even after an error. The arguments from `kernel` on are `CKAAccumulator`'s.

    Args:
        model_a: A `torch.nn.Module`, whose layers are the rows of the grid.
        model_b: Another, or the same one.
        loader: Any iterable of batches. A tensor, or the first item of a list or tuple, is passed as the model's
            argument, and a mapping as its keyword arguments. Tensors are moved to the model's device.
        layers_a: Names from `model_a.named_modules()`. A * stands for anything but a dot.
        layers_b: The same for `model_b`; `layers_a` if left out.
        forward: `forward(model, batch)` runs a model in some other way. One function, or one for each model.
        pool: `pool(output, batch)` turns a layer's output into one row per example, by averaging over tokens, say.
            One function, or one for each model. Without it the output is flattened.
        progress: Whether to show a progress bar in a terminal or notebook.
    """
    torch = require_extra("torch", "torch")
    accumulator = CKAAccumulator(
        kernel,
        estimator,
        memory=memory,
        confidence_level=confidence_level,
        n_resamples=n_resamples,
        nan_policy=nan_policy,
        rng=rng,
    )
    layers_a = [layers_a] if isinstance(layers_a, str) else list(layers_a)
    sides = ("model_a", "model_b"), (model_a, model_b), (layers_a, layers_a if layers_b is None else layers_b)
    taps = [_Tap(*each) for each in zip(*sides, one_each(forward, "forward"), one_each(pool, "pool"), strict=True)]
    with ExitStack() as stack, torch.no_grad():
        # The fused path of torch's transformers hands nested tensors, with no shape, from layer to layer.
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        for tap in taps:
            stack.enter_context(_evaluating(tap.model))
        for batch in stack.enter_context(_progress(loader, progress)):
            accumulator.update(*(tap.activations(batch) for tap in taps))
    return accumulator.result()


class _Tap:
    """Reads the outputs of some layers of one model."""

    def __init__(self, role: str, model: Any, patterns: Any, forward: Step | None, pool: Step | None) -> None:
        if not isinstance(model, require_extra("torch", "torch").nn.Module):
            raise TypeError(f"{role} must be a torch.nn.Module, not a {type(model).__name__}.")
        modules = dict(model.named_modules(remove_duplicate=False))
        self.layers = {name: modules[name] for name in select(list(modules), patterns, role)}
        self.role, self.model, self.forward, self.pool = role, model, forward, pool
        self.device = next((each.device for each in chain(model.parameters(), model.buffers())), None)
        self.axes: dict[str, int] | None = None

    def activations(self, batch: Any) -> dict[str, Array]:
        """One row for each example, or the rows that `pool` makes, from each layer."""
        batch = _mapped(batch, lambda tensor: tensor.to(device=self.device))
        outputs = self._outputs(batch)
        if self.axes is None:
            self.axes = self._example_axes(outputs, batch)
        return {name: np.moveaxis(output.rows, self.axes.get(name, 0), 0) for name, output in outputs.items()}

    def _outputs(self, batch: Any) -> dict[str, Output]:
        """A module that runs several times, such as a shared ReLU, gives one layer for each time."""
        # A copy, so that a model which changes its input in place affects neither the other model nor the data.
        batch = _mapped(batch, lambda tensor: tensor.clone())
        calls: dict[str, list[Output]] = {name: [] for name in self.layers}

        def record(name: str, module: Any, inputs: Any, output: Any) -> None:
            if (tensor := _first_tensor(output)) is None:
                raise TypeError(f"The layer {name!r} of {self.role} returns no tensor.")
            rows = tensor if self.pool is None else self.pool(tensor, batch)
            time_first = tensor.ndim == 3 and puts_time_first(module)
            # Copied now, before a later in-place operation changes it.
            calls[name].append(Output(to_numpy(rows).copy(), tuple(tensor.shape), time_first))

        with ExitStack() as hooks:
            for name, module in self.layers.items():
                hooks.callback(module.register_forward_hook(partial(record, name)).remove)
            (self.forward or _forward)(self.model, batch)
        if idle := [name for name, outputs in calls.items() if not outputs]:
            raise ValueError(
                f"The layer {idle[0]!r} of {self.role} did not run. If it is a container such as a ModuleList, "
                f"name its members: {idle[0] + '.*'!r}."
            )
        return {
            name if len(outputs) == 1 else f"{name} ({call})": output
            for name, outputs in calls.items()
            for call, output in enumerate(outputs, 1)
        }

    def _example_axes(self, outputs: dict[str, Output], batch: Any) -> dict[str, int]:
        """Where shapes leave room for doubt, run the model again with one example fewer and see what shrinks."""
        given = _first_tensor(batch)
        if given is None or given.ndim == 0:
            return {}
        examples, fewer = len(given), {}
        if examples > 1 and not all(output.is_plain(examples) for output in outputs.values()):
            # A model may insist on its batch size, and can say so with any error. The shapes then decide alone.
            with suppress(Exception):
                fewer = self._outputs(_mapped(batch, lambda each: each[:-1] if each.shape[:1] == (examples,) else each))
        axes, custom = {}, {"pooled": self.pool is not None, "own_forward": self.forward is not None}
        for name, output in outputs.items():
            if (axis := example_axis(output, fewer.get(name), examples, **custom)) is None:
                raise ValueError(
                    f"Which axis counts the examples? The layer {name!r} of {self.role} returns shape {output.shape} "
                    f"for a batch of shape {tuple(given.shape)}. Pass pool=, a function of (output, batch) that gives "
                    "one row per example: output.transpose(0, 1) or output.mean(0) for a layer that puts time first."
                )
            axes[name] = axis
        return axes


def _forward(model: Any, batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return model(**batch)
    return model(batch[0] if isinstance(batch, list | tuple) and _first_tensor(batch[0]) is not None else batch)


def _first_tensor(value: Any) -> Tensor | None:
    if is_tensor(value):
        return value
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return next((found for found in map(_first_tensor, items) if found is not None), None)


def _mapped(batch: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """`batch` with each of its tensors changed."""
    if is_tensor(batch):
        return change(batch)
    if isinstance(batch, Mapping):
        return {key: _mapped(value, change) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        return getattr(batch, "_make", type(batch))(_mapped(value, change) for value in batch)
    return batch


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Each submodule gets its own mode back: a frozen one may have differed from its parent."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        yield
    finally:
        # Parents come first, and train() may do more than set the flag.
        for module, training in modes:
            module.train(training)


@contextmanager
def _progress(loader: Iterable[Any], show: bool) -> Iterator[Iterable[Any]]:
    from rich.console import Console
    from rich.progress import Progress

    try:
        total = len(loader) if isinstance(loader, Sized) else None
    except TypeError:  # a DataLoader over an iterable data set
        total = None
    console = Console(stderr=True)
    if not (show and (console.is_terminal or console.is_jupyter)):
        yield loader
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        yield bar.track(iter(loader), total=total, description="Running the models")
