"""Settings, plugins, the walk-forward, the ledger, saved runs, sweeps and the audit."""
