"""Headers and library routines, written in C that minicc compiles."""
