"""Arrays, tiled reductions and random numbers: all that the engine knows of the hardware."""
