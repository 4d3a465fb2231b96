"""The explorer: one page, served by Bokeh. It draws what the library computes."""
