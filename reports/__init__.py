"""Statistics, explanations, charts and the tear sheet."""
