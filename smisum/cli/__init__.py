"""The `smisum` command: flags in, result out. Commands import the engine only once they run."""
