"""A strategy. Try it with: fedspeak run DATA --out RUN --plugin above_median.py --strategy above_median"""

import fedspeak


@fedspeak.strategy
def above_median(view, floor=0.0):
    """Hold the better half, if their forecasts are above `floor`."""
    return (view.forecast > view.forecast.median()) & (view.forecast > floor)
