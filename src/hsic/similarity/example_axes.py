"""Which axis of a layer's output counts the examples. Recurrent and attention layers may put time first."""

from typing import Any, NamedTuple

from hsic.runtime.arrays import Array

Shape = tuple[int, ...]


class Output(NamedTuple):
    rows: Array
    """After pooling."""
    shape: Shape
    """Before pooling."""
    time_first: bool
    """Whether the layer itself says so."""

    def is_plain(self, examples: int) -> bool:
        """Whether the first axis, and no other, could count so many examples."""
        return self.shape[:1] == (examples,) and examples not in self.shape[1:]


def example_axis(output: Output, fewer: Output | None, examples: int, *, pooled: bool, own_forward: bool) -> int | None:
    """The axis of `output.rows` to put first, or None if that is unclear. `fewer` is for one example fewer."""
    if fewer is None:
        axis = 0 if output.shape[:1] == (examples,) else None
    else:
        sizes = list(zip(output.shape, fewer.shape, strict=False))
        axis = sizes.index((examples, examples - 1)) if (examples, examples - 1) in sizes else None
    if pooled:
        # Its rows may be tokens, say. But rows that stay when an example goes are time steps.
        return None if axis and fewer is not None and len(fewer.rows) == len(output.rows) else 0
    if output.time_first:
        return 1 if axis == 1 else None
    if own_forward:
        # The batch itself may then have any layout.
        return None if axis else 0
    return axis


def puts_time_first(module: Any) -> bool:
    """Whether it is one of torch's recurrent, attention or transformer layers with `batch_first=False`."""
    return getattr(getattr(module, "self_attn", module), "batch_first", True) is False
