"""A Dash app with one Plotly Express graph of a sawtooth. It takes `--port` as Caraway does."""

import sys

import plotly.express as px
from dash import Dash, dcc

if __name__ == "__main__":
    # Plotly Express would send the values packed, and the benchmark reads them from the page.
    figure = px.line(x=range(300), y=range(300))
    figure.data[0].y = None
    figure.data[0].y = [41 + second % 20 for second in range(300)]
    app = Dash()
    app.layout = dcc.Graph(figure=figure)
    app.run("127.0.0.1", sys.argv[sys.argv.index("--port") + 1])
