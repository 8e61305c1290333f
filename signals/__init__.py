"""Features and models: past in, forecasts out."""
