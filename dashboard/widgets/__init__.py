"""What pages are built from: tables, controls and notices."""
