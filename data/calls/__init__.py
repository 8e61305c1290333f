"""Firms' earnings calls and daily prices. Each figure about a call comes with the time it is known."""
