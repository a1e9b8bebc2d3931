"""The medium of text: prose, its passages, and their features."""
