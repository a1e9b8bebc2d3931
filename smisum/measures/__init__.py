"""The information measures: as set functions made from any other, and as plain numbers."""
