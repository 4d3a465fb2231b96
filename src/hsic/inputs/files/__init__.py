"""One reader for CSV, TSV, xlsx and Parquet files."""

from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.queries import TableQuery
from hsic.inputs.files.reader import query_table, read_table
from hsic.inputs.files.table import Table

__all__ = ["ReadOptions", "Table", "TableQuery", "query_table", "read_table"]
