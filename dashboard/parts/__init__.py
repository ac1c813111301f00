"""What pages are built from: charts, tables, controls and notices."""
