"""The frame around every page: the Dash app, the URL's state and rendering."""
