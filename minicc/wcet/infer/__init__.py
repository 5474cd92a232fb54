"""Loop counts proved on the source, for each chain of calls. They hold at every -O level."""
