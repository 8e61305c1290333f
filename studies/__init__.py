"""The tables of each paper, and the only home of the shuffled split."""
