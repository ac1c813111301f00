"""The frame around every page: the Dash app, and the drawing of a URL."""
