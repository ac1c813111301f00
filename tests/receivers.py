"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.serving import free_port

SECRET = "s3cr3t-t0ken"


class Webhook:
    """It answers with `status`. While `answering` is clear, it leaves a request waiting."""

    def __init__(self):
        self.received = []
        self.status = 200
        self.refuses = lambda notice: False
        self.answering = threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Hook)
        self._server.webhook = self
        self.http_address = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"json://caraway:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [notice["title"] for notice in self.received]


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        webhook = self.server.webhook
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = 400 if webhook.refuses(notice) else webhook.status
        webhook.answering.wait()
        if status == 200:
            webhook.received.append(notice)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class MailServer:
    def __init__(self):
        self.received = []
        port = free_port()
        self._controller = Controller(self, "127.0.0.1", port, server_hostname="localhost")
        self.url = f"mailto://127.0.0.1:{port}?from=caraway@example.org&to=admin@example.org"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"
