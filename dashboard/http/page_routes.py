"""What the pages post: their forms, and files to import. Internal: scripts use the commands."""

import queue
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO, cast
from urllib.parse import urlencode

import msgspec
import orjson
from flask import Response, jsonify, request, stream_with_context

from caraway.boards.library import ConflictError
from caraway.errors import CarawayError
from caraway.text.times import parse_time
from collectors.files.importer import import_files
from collectors.files.pool_choice import PoolChoice, choose_pool
from dashboard.context.console import Console, Role
from dashboard.context.zone import named_zone
from dashboard.http.route import Route, refusal
from dashboard.shell.app import where_of
from dashboard.shell.screen import ScreensByRole

Step = dict[str, Any]


def _import_steps(console: Console, screens: ScreensByRole) -> Iterator[bytes]:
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
            screens.forget()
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


class _Submission(msgspec.Struct):
    form: str
    fields: dict[str, str]
    pathname: str
    search: str
    viewer: dict[str, Any]


def _upload(screens: ScreensByRole, console: Console) -> Response:
    steps = stream_with_context(_import_steps(console, screens))
    return Response(steps, mimetype="application/x-ndjson")


def _submit(screens: ScreensByRole, console: Console) -> Response:
    """assets/forms.js is the other end. A form that writes asks for an administrator itself."""
    try:
        sent = msgspec.json.decode(request.get_data(), type=_Submission)
    except msgspec.DecodeError as error:
        return refusal(400, f"this is not a form of a page: {error}")
    where = where_of(sent.pathname, sent.search, sent.viewer)
    try:
        return jsonify(address=screens.submit(sent.form, sent.fields, *where))
    except ConflictError as error:
        return jsonify(error=str(error), override={"revision": error.revision})
    except CarawayError as error:
        return jsonify(error=str(error), field=error.option)


def page_routes(screens: ScreensByRole) -> list[Route]:
    return [
        Route("upload", partial(_upload, screens), Role.ADMINISTRATOR, method="POST"),
        Route("form", partial(_submit, screens), Role.GUEST, method="POST"),
    ]
