"""Register allocation: low IR on virtual registers to low IR on the machine's."""
