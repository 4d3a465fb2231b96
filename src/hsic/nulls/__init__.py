"""How it is calibrated: what the statistic would be if the variables were independent."""
