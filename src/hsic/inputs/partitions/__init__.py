"""Rows that come in parts: large files, folders of files and Dask collections."""
