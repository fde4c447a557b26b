"""Reads the files of other benchmarks and tools."""
