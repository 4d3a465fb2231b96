"""Do these samples come from one distribution?"""

from collections.abc import Collection, Mapping
from string import ascii_lowercase
from typing import Any, Literal

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.inference.comparing.pooled import Pooled
from hsic.inference.comparing.report import result_of
from hsic.inference.comparing.result import TwoSampleResult
from hsic.inference.comparing.series import allowing_for_series
from hsic.inference.comparing.stacking import compared_columns, require_rows, stacked
from hsic.inference.comparing.statistic import Comparison
from hsic.inference.comparing.units import Units, block_size
from hsic.inference.run import Trial, run_test
from hsic.inference.screening.columns import named_blocks
from hsic.inputs.columns import Block, present
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import Sample, Variable, as_sample
from hsic.nulls.base import Null, as_null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads


@own_threads()
def two_sample_test(
    a: Any,
    b: Any,
    *more: Any,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: Literal["compare", "omit", "raise"] = "compare",
    keep: Collection[str] = (),
    names: Collection[str] | None = None,
    rng: Seed = None,
) -> TwoSampleResult:
    """Test whether samples come from one distribution, and find the columns that differ.

    This is HSIC between the rows and the label of their sample, which is the maximum mean discrepancy (MMD; Gretton et
    al. 2012), searched over single columns, pairs of columns and all columns together.

    Args:
        a: A sample: an array, list, series, data frame or Dask collection, with one row for each observation.
        b: Another, of any size. Columns are matched by name, or by position if they have none.
        more: Further samples.
        null: Left out, the test allows for samples that are stretches of a time series. `Permutation()` takes the rows
            as independent draws; its strata and clusters have a label for each row of all samples, end to end.
        alpha: The level of `reject` and of `changed`.
        nan_policy: "compare" counts a change in how often a value is missing. "omit" drops incomplete rows, and
            "raise" refuses them.
        keep: Columns to compare even if they look like identifiers.
        names: What to call the samples. The default is a, b, c and so on.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    require_choice("nan_policy", nan_policy, ("compare", "omit", "raise"))
    null, samples = as_null(null), _named([a, b, *more], names)
    if not is_partitioned(*samples.values()):
        found: TwoSampleResult | tuple[Sample, dict[str, str]]
        found = _pool({name: named_blocks(sample, name) for name, sample in samples.items()}, keep, null, nan_policy)
    else:
        from hsic.inference.comparing.partitioned import Opened, compare_in_parts

        opened = {name: Opened.of(sample, name) for name, sample in samples.items()}
        if any(sample.source is not None for sample in opened.values()):
            found = compare_in_parts(opened, null, alpha, nan_policy, keep, rng)
        else:
            found = _pool({name: sample.head for name, sample in opened.items()}, keep, null, nan_policy)
    if isinstance(found, TwoSampleResult):
        return found
    trial, pooled, floors = _compare_rows(found[0], null, rng)
    return result_of(trial, pooled, pooled.tables(), list(samples), found[1], alpha, floors)


def _named(samples: list[Any], names: Collection[str] | None) -> dict[str, Any]:
    if names is None:
        names = ascii_lowercase[: len(samples)] if len(samples) <= 26 else [str(i) for i in range(len(samples))]
    if len(names) != len(samples) or len(set(names)) < len(samples):
        raise ValueError(f"names must hold a different name for each of the {len(samples)} samples, not {names!r}.")
    return dict(zip(map(str, names), samples, strict=True))


def _pool(
    tables: Mapping[str, Mapping[str, Block]], keep: Collection[str], null: Null, nan_policy: str
) -> tuple[Sample, dict[str, str]]:
    """The columns to compare as x and each row's sample as y, and the reasons why other columns are left out."""
    shared, set_aside = compared_columns(tables, keep)
    blocks = []
    for name, spellings in shared.items():
        own = {sample: table[key] for (sample, table), key in zip(tables.items(), spellings, strict=True)}
        for sample in own if nan_policy == "raise" else ():
            as_sample({sample: own[sample]}, min_rows=0)
        blocks.append(stacked(name, list(own.values()), list(own)))
    # Samples that are constant throughout still get their answer.
    varying = [block for block in blocks if _varies(block)] or blocks[:1]
    set_aside |= {str(b.name): "constant" if present(b).any() else "empty" for b in blocks if not _varies(b)}
    set_aside.pop(str(varying[0].name), None)
    sizes = [len(next(iter(table.values())).values) for table in tables.values()]
    label = Block(np.repeat(np.arange(len(sizes)), sizes)[:, None], categorical=True)
    x = Variable(tuple(varying))
    if nan_policy != "omit":
        design = as_sample({"the samples together": label, **null.design()}).variables
        return Sample(
            {"x": x, "y": Variable((label,), "y"), **{role: design[role] for role in null.design()}}
        ), set_aside
    complete = as_sample({"x": x, "y": label, **null.design()}, "omit")
    for name, rows in zip(tables, np.bincount(complete["y"].categories[0], minlength=len(sizes)), strict=True):
        require_rows(name, rows, " once those with missing values are dropped")
    return complete, set_aside


def _varies(block: Block) -> bool:
    known = present(block)
    return bool(known.any() and not (known.all() and Variable((block,)).constant))


def _compare_rows(sample: Sample, null: Null, rng: Seed) -> tuple[Trial, Pooled, Array]:
    """The trial, the rows that it used, and the least p-value that the order of the rows allows each column."""
    built: list[Pooled] = []

    def build(sample: Sample, job: Job, rng: np.random.Generator) -> Comparison:
        built.append(pooled := Pooled.of(sample))
        size = block_size(np.bincount(pooled.labels))
        free = null.free and (size > 1 or sample.n > planner.MOST_COMPARED_BLOCKS)
        units = Units.blocks(pooled.labels, size, rng) if free else Units.rows(pooled.labels)
        return Comparison.of_rows(pooled.layout, pooled.codes, units, job)

    rows_rng, runs_rng = split(rng, 2)
    trial = run_test(sample, build, null, rows_rng)
    floors = np.zeros((2, len(built[0].blocks)))
    if not null.trusts_rows and null.free:
        trial, floors = allowing_for_series(trial, built[0], runs_rng)
    return trial, built[0], floors
