"""Why a test said what it said: at which scale, in which features and where in the data."""
