"""Downloads and the upload that belong to the pages. Internal: scripts use the other routes."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, cast
from urllib.parse import urlencode

import orjson
from flask import Response, request, stream_with_context

from caraway.errors import CarawayError
from caraway.text.times import parse_time
from collectors.files.importer import import_files
from collectors.files.pool_choice import PoolChoice, choose_pool
from dashboard.context.console import Console, Role
from dashboard.context.zone import named_zone
from dashboard.http.account_routes import cores_held_csv
from dashboard.http.route import Route

Step = dict[str, Any]


def _import_steps(console: Console, after_import: Callable[[], None]) -> Iterator[bytes]:
    """A JSON line for each step of progress, and a last one with the report or the error."""
    files = [
        (f.filename or "upload", cast(BinaryIO, f.stream)) for f in request.files.getlist("file")
    ]
    pool, time = (request.form.get(name, "").strip() for name in ("pool", "time"))
    zone = named_zone(request.args.get("zone", "UTC"))
    steps: queue.SimpleQueue[Step | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            now = int(console.clock())
            chosen = PoolChoice(pool) if pool else choose_pool(console.store, files, now)
            report = import_files(
                console.store,
                files,
                chosen.name,
                None,
                parse_time(time, console.clock(), zone) if time else None,
                lambda fraction: steps.put({"fraction": fraction}),
                rename=bool(pool),
            )
            if chosen.note:
                report.skipped.insert(0, chosen.note)
            names = ", ".join(name for name, _ in files)
            for each in report.pools:
                console.record_action("import", f"{names}: {report.summary()}", each)
            after_import()
            address = f"{console.url_prefix}schedulers?{urlencode({'pool': chosen.name})}"
            steps.put({"report": report.summary(), "address": address})
        except CarawayError as error:
            steps.put({"error": f"Nothing was imported: {error}"})
        except Exception:
            steps.put({"error": "Nothing was imported: Caraway failed, and its log says how."})
            raise
        finally:
            steps.put(None)

    worker = threading.Thread(target=work, name="import", daemon=True)
    worker.start()
    try:
        for step in iter(steps.get, None):
            yield orjson.dumps(step, option=orjson.OPT_APPEND_NEWLINE)
    finally:
        # The files close with the request, even if the viewer has left.
        worker.join()


def page_routes(after_import: Callable[[], None]) -> list[Route]:
    def upload(console: Console) -> Response:
        steps = stream_with_context(_import_steps(console, after_import))
        return Response(steps, mimetype="application/x-ndjson")

    return [
        Route("cores-held.csv", cores_held_csv, Role.GUEST, users_see="nothing"),
        Route("upload", upload, Role.ADMINISTRATOR, method="POST"),
    ]
