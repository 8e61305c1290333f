"""Read, check and download inputs; the as-of view; the simulated market."""
