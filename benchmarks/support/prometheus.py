"""A real Prometheus on loopback, back-filled with the samples that Caraway is given."""

import socket
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import orjson

from caraway.store.series.table import SampleTable

# The longest block that Prometheus compacts to when it keeps 90 days.
BLOCK_SECONDS = 162 * 3600

_OPENER = build_opener(ProxyHandler({}))


def back_fill(folder: Path, tables: Iterable[SampleTable], attributes: Sequence[str]) -> None:
    """Each attribute is a series of the one metric `schedd`, so a query can fetch several."""
    text = folder.with_suffix(".txt")
    for block in _by_block(tables):
        with text.open("w") as file:
            for table in block:
                times = table.times.tolist()
                for name in attributes:
                    values = table.values[table.attributes.index(name)].tolist()
                    file.writelines(
                        f'schedd{{attribute="{name}"}} {value!r} {time}\n'
                        for time, value in zip(times, values, strict=True)
                    )
            file.write("# EOF\n")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet"]
        subprocess.run(
            [*command, f"--max-block-duration={BLOCK_SECONDS}s", text, folder], check=True
        )
    text.unlink()


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """The URL of a server that scrapes nothing and only answers from `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    config = folder.with_suffix(".yml")
    config.touch()
    command = [
        "prometheus",
        f"--config.file={config}",
        f"--web.listen-address={address}",
        f"--storage.tsdb.path={folder}",
        "--storage.tsdb.retention.time=100y",
        f"--storage.tsdb.max-block-duration={BLOCK_SECONDS}s",
        "--log.level=error",
    ]
    with subprocess.Popen(command) as server:
        try:
            _wait_until_ready(f"http://{address}", server)
            yield f"http://{address}"
        finally:
            server.terminate()


def query_range(url: str, query: str, start: int, end: int, step: int) -> dict[str, np.ndarray]:
    """The values at each step, by attribute."""
    parameters = urlencode({"query": query, "start": start, "end": end, "step": step})
    with _OPENER.open(f"{url}/api/v1/query_range?{parameters}") as reply:
        found = orjson.loads(reply.read())["data"]["result"]
    return {
        series["metric"]["attribute"]: np.array([float(value) for _, value in series["values"]])
        for series in found
    }


def _by_block(tables: Iterable[SampleTable]) -> Iterator[list[SampleTable]]:
    """promtool reads its whole input again for every block, so it is given one at a time."""
    block: list[SampleTable] = []
    for table in tables:
        block_end = ((block or [table])[0].first // BLOCK_SECONDS + 1) * BLOCK_SECONDS
        block.append(table.between(None, block_end - 1))
        if table.last >= block_end:
            yield block
            block = [table.between(block_end, None)]
    yield block


def _wait_until_ready(url: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), _OPENER.open(f"{url}/-/ready"):
            return
        time.sleep(0.1)
    raise RuntimeError("Prometheus did not start")
