"""What every page is drawn from: the console, the address and the viewer."""
