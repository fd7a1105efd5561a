"""The built-in leaves, and the compiled loops behind them."""
