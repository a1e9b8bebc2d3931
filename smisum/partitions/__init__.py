"""Splitting the whole collection into blocks."""
