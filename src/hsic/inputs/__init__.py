"""Users' containers and files, turned into checked variables."""
