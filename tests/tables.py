"""Reading tables in tests, whole or in parts, into plain lists."""

from hsic.cli.advice import in_flags
from hsic.inputs.files import ReadError, ReadOptions, read_table
from hsic.inputs.partitions.coding import gathered
from hsic.runtime.remedies import message_of


def read(text, columns=None, **options):
    """Errors are phrased as the command phrases them."""
    try:
        return read_table(text.encode() if isinstance(text, str) else text, columns, ReadOptions(**options))
    except ReadError as error:
        raise ReadError(in_flags(message_of(error))) from error


def contents(blocks):
    """The values or labels of each column, with None where one is missing."""

    def cells(block):
        values = block.values[:, 0].tolist()
        return [(*block.labels, None)[v] for v in values] if block.labels else [None if v != v else v for v in values]

    return {name: cells(block) for name, block in blocks.items()}


def column(*cells, **options):
    text = "id\tv\n" + "".join(f"r{i}\t{cell}\n" for i, cell in enumerate(cells))
    return contents(read(text, ["v"], **options))["v"]


def whole(source):
    """The blocks of a source that is read in parts."""
    batches, _ = source.head(10**9)
    return {name: gathered(batches, i, name, name) for i, name in enumerate(source.names)}
