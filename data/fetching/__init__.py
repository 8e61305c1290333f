"""A study folder from free public sources."""
