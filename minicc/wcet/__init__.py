"""Static bounds on execution time and stack use."""
