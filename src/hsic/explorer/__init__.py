"""The explorer: a view for working on a table, and a lesson. It draws what the library computes.

The browser keeps the `Controls` and sends them whole at every change. Each `Panel` turns them into HTML for some of the
page's slots. So the server holds nothing that a reload could lose, apart from the files.
"""
