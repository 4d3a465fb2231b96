"""What every test is made of: candidate statistics, ways to resample them, one search and one planner."""
