"""Queries of time series: rates, totals, thinning and export."""
