"""Forecasts in, picks out."""
