"""Asks for pages as a browser does, and reads what comes back, with no browser."""

import csv
import io
from urllib.parse import urlsplit

import plotly.graph_objects as go

from dashboard.context.console import Role
from dashboard.http.roles import Access
from dashboard.http.server import build_server
from dashboard.shell.app import PARTS
from tests.dashboard.consoles import TOKEN, client_of
from tests.serving import wait_until


def refresh_request(address, zone="UTC", digests=None, tick=False, edited=()):
    """The body of the one POST that draws or refreshes a page."""
    url = urlsplit(address)
    outputs = [(part, "children") for part in PARTS] + [("digests", "data"), ("wait", "data")]
    return {
        "output": ".." + "...".join(map(".".join, outputs)) + "..",
        "outputs": [{"id": id, "property": name} for id, name in outputs],
        "inputs": [
            {"id": "url", "property": "pathname", "value": url.path},
            {"id": "url", "property": "search", "value": f"?{url.query}"},
            {"id": "viewer", "property": "data", "value": {"zone": zone, "dark": False}},
            {"id": "tick", "property": "data", "value": {"edited": list(edited)}},
        ],
        "state": [{"id": "digests", "property": "data", "value": digests or {}}],
        "changedPropIds": ["tick.data" if tick else "url.search"],
    }


def components(node):
    if isinstance(node, list):
        for child in node:
            yield from components(child)
    elif isinstance(node, dict):
        yield node
        yield from components(node["props"].get("children"))


def text_of(node):
    if isinstance(node, list):
        return " ".join(filter(None, map(text_of, node)))
    return text_of(node["props"].get("children")) if isinstance(node, dict) else node or ""


class Piece:
    """Some of a page's components."""

    def __init__(self, tree):
        self.tree = tree
        self.text = text_of(tree)

    def props(self, *types):
        return [node["props"] for node in components(self.tree) if node["type"] in types]

    def cards(self, title):
        return [
            Piece(node)
            for node in components(self.tree)
            if node["props"].get("className") == "card"
            and [text_of(h["children"]) for h in Piece(node).props("H2")] == [title]
        ]

    def card(self, title):
        return self.cards(title)[0]

    def href(self, text):
        """The last link with this text, since the menu comes first."""
        return [a["href"] for a in self.props("A") if text_of(a["children"]) == text][-1]

    @property
    def figure(self):
        figure = self.props("Graph")[0]["figure"]
        go.Figure(figure)  # Plain dicts skip Plotly's validation everywhere else.
        return figure

    @property
    def lines(self):
        return {trace["name"]: trace["y"] for trace in self.figure["data"]}

    @property
    def rows(self):
        return self.props("AgGrid")[0]["rowData"]

    @property
    def tiles(self):
        pairs = zip(self.props("Dt"), self.props("Dd"), strict=True)
        return {label["children"]: value["children"] for label, value in pairs}


class Site:
    def __init__(self, console, role=Role.ADMINISTRATOR):
        self.console = console
        self.server = build_server(console, Access(TOKEN, public=role == Role.READER))
        self.client = client_of(self.server, role == Role.ADMINISTRATOR)

    def _post(self, body):
        reply = self.client.post(f"{self.console.url_prefix}_dash-update-component", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json["response"]

    def refresh(self, address, **options):
        return self._post(refresh_request(address, **options))

    def open(self, address, **options):
        response = self.refresh(address, **options)
        return Piece([response[part]["children"] for part in PARTS])

    def outcome(self, address, form, zone="UTC", **fields):
        """The next `address`, or the `error` and its `field`."""
        url = urlsplit(address)
        body = {"form": form, "fields": fields, "viewer": {"zone": zone}}
        body |= {"pathname": url.path, "search": f"?{url.query}"}
        reply = self.client.post(f"{self.console.url_prefix}form", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json

    def submit(self, address, form, zone="UTC", **fields):
        """The next address, or the message beside the form."""
        outcome = self.outcome(address, form, zone, **fields)
        return outcome.get("error") or outcome["address"]

    def csv(self, address):
        reply = self.client.get(address)
        assert reply.mimetype == "text/csv", reply.text[:200]
        return list(csv.DictReader(io.StringIO(reply.text)))

    def finished(self, address):
        """A page of a run, once the run has ended."""
        return wait_until(
            lambda: not (page := self.open(address)).props("Progress") and page, "the run"
        )
