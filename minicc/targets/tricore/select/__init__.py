"""Instruction selection: high IR to low IR."""
