"""A C compiler and WCET analyser for the TriCore TC1796."""
