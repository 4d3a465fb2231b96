"""The five parts of the page. Each owns its figures, and fills in its own words."""
