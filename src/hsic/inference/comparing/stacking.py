"""Several samples as one table: columns matched by name, and labels and dates put on one scale."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hsic.inference.screening.columns import reason_to_set_aside
from hsic.inputs.columns import Block, present
from hsic.inputs.files.table import counted, find_all, listed, name_key
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import Message, Remedy


def require_rows(sample: str, rows: int, when: str = "") -> None:
    if rows < MIN_ROWS // 2:
        raise ValueError(f"Each sample needs at least {MIN_ROWS // 2} rows, and {sample} has {rows}{when}.")


def compared_columns(
    tables: Mapping[str, Mapping[str, Block]], keep: Collection[str]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """What every sample calls each column that is to be compared, and why the others are not."""
    for sample, table in tables.items():
        if not table:
            raise ValueError(f"{sample} has no columns.")
        require_rows(sample, len(next(iter(table.values())).values))
    shared, set_aside = _matched({sample: list(table) for sample, table in tables.items()})
    kept, refusal = find_all(keep, shared), Message("Every column is an identifier. Name some in ", Remedy("keep"), ".")
    for name, spellings in shared.items():
        own = [table[spelling] for table, spelling in zip(tables.values(), spellings, strict=True)]
        if problem := next((block.problem for block in own if block.problem), None):
            set_aside[name] = refusal = Message(problem)
        elif len(shared) > 1 and name not in kept and _is_key(name, own):
            set_aside[name] = "identifier"
    if all(name in set_aside for name in shared):
        raise TypeError(refusal)
    return {name: spellings for name, spellings in shared.items() if name not in set_aside}, set_aside


def _matched(names: Mapping[str, Sequence[str]]) -> tuple[dict[str, list[str]], dict[str, str]]:
    """From each sample's column names: what every sample calls each shared column, and why the others are left out.

    Case and spacing count only where they tell two columns apart. Bare arrays and lone columns go by position.
    """
    lists = [list(own) for own in names.values()]
    named = [own for own in lists if own != [str(i) for i in range(len(own))]]
    if len(named) < len(lists) or max(map(len, lists)) == 1:
        if len(set(map(len, lists))) > 1:
            widths = ", ".join(f"{sample} has {counted(len(own), 'column')}" for sample, own in names.items())
            raise ValueError(f"Columns without names are matched by position, but {widths}.")
        if len(named) < 2 or len(lists[0]) == 1:
            return {name: [own[j] for own in lists] for j, name in enumerate((named or lists)[0])}, {}
        lists = [own if own in named else named[0] for own in lists]
    loose = all(len(set(map(name_key, own))) == len(own) for own in lists)
    keyed = [
        {name_key(name) if loose else name: given for name, given in zip(own, original, strict=True)}
        for own, original in zip(lists, names.values(), strict=True)
    ]
    keys = {name_key(name) if loose else name: name for own in reversed(lists) for name in own}
    shared = {keys[key]: [own[key] for own in keyed] for key in keyed[0] if all(key in own for own in keyed)}
    if not shared:
        columns = "; ".join(f"{sample} has {listed(own, 5)}" for sample, own in names.items())
        raise ValueError(f"Columns are matched by name, and the samples have none in common: {columns}.")
    lacking = {
        name: [sample for sample, own in zip(names, keyed, strict=True) if key not in own] for key, name in keys.items()
    }
    return shared, {name: "not in " + " or ".join(samples) for name, samples in lacking.items() if samples}


def stacked(name: str, blocks: Sequence[Block], samples: Sequence[str]) -> Block:
    """One column of all the samples, end to end. A sample in which it is empty has no say in its type."""
    filled = {sample: block for sample, block in zip(samples, blocks, strict=True) if present(block).any()}
    _require_one_kind(name, {sample: _kind(block) for sample, block in filled.items()})
    first = next(iter(filled.values()), blocks[0])
    if first.categorical:
        labels = sorted({label for block in filled.values() for label in _labels(block)})
        places = {label: code for code, label in enumerate(labels)}
        codes = [_recoded(block, places) for block in blocks]
        return replace(first, name=name, values=np.concatenate(codes)[:, None], labels=tuple(labels))
    if len(units := {block.unit for block in filled.values()} - {None}) > 1:
        raise ValueError(
            f"Column {name!r} is in different units in different samples: {listed(sorted(map(str, units)))}."
        )
    values = [
        block.values + _gap(block, first) if sample in filled else np.full(block.values.shape, np.nan)
        for sample, block in zip(samples, blocks, strict=True)
    ]
    return replace(first, name=name, values=np.concatenate(values, dtype=float))


def _require_one_kind(name: str, kinds: Mapping[str, str]) -> None:
    if len(set(kinds.values())) > 1:
        holdings = " and ".join(f"{kind} in {sample}" for sample, kind in kinds.items())
        raise TypeError(
            f"Column {name!r} holds {holdings}, which cannot be compared. Give it one type in every sample, or leave "
            "it out. A stray word among numbers makes them labels."
        )


def _kind(block: Block) -> str:
    return "labels" if block.categorical else "numbers" if block.origin is None else "dates"


def _labels(block: Block) -> Sequence[str]:
    return block.labels or [str(code) for code in range(int(block.values.max()) + 1)]


def _recoded(block: Block, places: Mapping[str, int]) -> Array:
    if not block.categorical:
        return np.full(len(block.values), -1)
    return np.array([*(places.get(label, -1) for label in _labels(block)), -1])[block.values[:, 0]]


def _gap(block: Block, first: Block) -> float:
    """How far the value that 0 stands for in `block` lies beyond that in `first`."""
    if block.origin is None or first.origin is None:
        return float(block.least - first.least)
    origins = np.array([block.origin, first.origin], "M8[us]")
    return float((origins[0] - origins[1]) / np.timedelta64(1, "s"))


def _is_key(name: str, blocks: Collection[Block]) -> bool:
    """Whether the column names the rows of every sample. Such names differ between any two samples."""

    def names_rows(block: Block) -> bool:
        if not (block.categorical or reason_to_set_aside(name, MIN_ROWS, MIN_ROWS, False, whole=True)):
            return False
        values = block.values[present(block), 0].astype(float)
        whole = bool((values == np.rint(values)).all())
        return reason_to_set_aside(name, len(values), len(np.unique(values)), block.categorical, whole) == "identifier"

    return all(map(names_rows, blocks))
