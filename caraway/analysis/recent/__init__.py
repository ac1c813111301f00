"""Recent* statistics: their teeth, the window behind them, and redrawing them."""
