"""What every package builds on: arrays, tiles, threads, memory, errors and whole-file writes."""

__version__ = "0.2.0"
