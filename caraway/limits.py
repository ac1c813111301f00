"""The limits on what users give and ask for. The reference's table is generated from here."""

from typing import Literal, NamedTuple

_KIB, _MIB, _GIB = 2**10, 2**20, 2**30
_DAY = 86_400

Unit = Literal["", "bytes", "characters", "seconds"]


class Limit(NamedTuple):
    subject: str
    most: int
    unit: Unit


# By topic, in the order of this file.
LIMITS: dict[str, list[Limit]] = {}


class _Topic:
    def __init__(self, title: str) -> None:
        self._limits = LIMITS[title] = []

    def __call__(self, subject: str, most: int, unit: Unit = "") -> int:
        self._limits.append(Limit(subject, most, unit))
        return most


_inputs = _Topic("Configs, workloads and scenarios")
MAX_SOURCE_BYTES = _inputs("One such file, not compressed", 256 * _MIB, "bytes")
MAX_CONFIG_CHARACTERS = _inputs("A config", 1_000_000, "characters")
MAX_STATEMENTS = _inputs("Statements in a config", 50_000)
MAX_CONFIG_FILES = _inputs("Files of a config", 1000)
MAX_INCLUDE_DEPTH = _inputs("Depth of includes", 20)
MAX_MACRO_NESTING = _inputs("Depth of macros", 50)
MAX_MACRO_LENGTH = _inputs("An expanded macro", 1_000_000, "characters")
MAX_EXPRESSION_NESTING = _inputs("Depth of an expression", 100)
MAX_EXPRESSION_LENGTH = _inputs("An expression", 100_000, "characters")
MAX_EVALUATION_STEPS = _inputs("Steps of evaluating an expression once", 200_000)
MAX_EVALUATION_SECONDS = _inputs("CPU time of the same", 2, "seconds")
MAX_SUBMIT_CHARACTERS = _inputs("A submit file for `why --submit`", 1_000_000, "characters")
MAX_SUBMIT_ITEMS = _inputs("Items of one of its queue statements", 50_000)
MAX_SUBMISSIONS = _inputs("Rows of a workload", 1_000_000)
MAX_JOBS_IN_ROW = _inputs("Jobs in one row", 1_000_000)
MAX_WORKLOAD_ATTRIBUTES = _inputs("Attributes of a workload's job", 200)
MAX_PATTERNS = _inputs("Patterns of a workload", 5000)
MAX_WORKLOADS = _inputs("Workloads of one run", 20)
MAX_TOML_CHARACTERS = _inputs("A scenario", 20_000_000, "characters")
MAX_VARIANTS = _inputs("Variants of a scenario, or values of a knob", 6)
MAX_SCENARIO_CHARTS = _inputs("Charts of a scenario", 12)
MAX_GRID_VARIANTS = _inputs("Variants in a grid", 24)
MAX_SEEDS = _inputs("Seeds of a comparison", 20)
MAX_RUNS = _inputs("Variants times seeds", 120)
MAX_LISTED_OPTIONS = _inputs("Settings, factors and events of one run", 10_000)

_twin = _Topic("Simulated pools")
MAX_CORES = _twin("Cores of a pool", 1_000_000)
MAX_QUEUED_JOBS = _twin("Jobs in a schedd's queue", 4_000_000)
MAX_GROUPS = _twin("Accounting groups", 10_000)
MAX_RUN_DURATION = _twin("Simulated time of a run", 400 * _DAY, "seconds")
MAX_RUN_JOBS = _twin("Jobs of a run, over all variants", 20_000_000)
MAX_LISTED_JOBS = _twin(
    "The same with `--kind job`, or in one variant of an answer over seeds", 2_000_000
)
# For runs that are held in memory. Six variants for a day at one second fit.
MAX_HELD_POLLS = _twin("Polls of a what-if or `compare`", 600_000)
MAX_STREAMED_POLLS = _twin("Polls of `simulate` or `compare --csv`", 10_000_000)
MAX_CLONED_JOBS = _twin("Jobs of a clone", 1_000_000)
USUAL_REPLAY_COST = _twin("A replay's estimated CPU time, in a default period", 120, "seconds")
MAX_REPLAY_COST = _twin("The same, in a period whose start is given", 1200, "seconds")
MAX_CLONED_PERIOD = _twin("The period of a clone", 92 * _DAY, "seconds")

_what_ifs = _Topic("What-ifs in the browser")
MAX_UNFINISHED_RUNS = _what_ifs("Unfinished runs", 8)
MAX_WORKER_SECONDS = _what_ifs("A worker's time", 600, "seconds")
MAX_WORKER_BYTES = _what_ifs("A worker's memory", 4 * _GIB, "bytes")
MAX_TEXT_BYTES = _what_ifs("A pasted or loaded text", 16 * _MIB, "bytes")
# Anyone can write a link, and a few characters of one can stand for a thousand times as many.
MAX_INLINE_TEXT_BYTES = _what_ifs(
    "The same on a public console, which keeps it in the link", 64 * _KIB, "bytes"
)
MAX_LINKED_TEXTS = _what_ifs("Configs, and workloads, in a link", 4)
# Each holds one of the server's few places for downloads.
MAX_WAITING_DOWNLOADS = _what_ifs("Downloads that wait for a run", 3)

_imports = _Topic("Imports")
MAX_LINE_BYTES = _imports("A line", _MIB, "bytes")
MAX_AD_BYTES = _imports("An ad in JSON or XML", 2 * _MIB, "bytes")
# The numbered ad of condor_userprio -l has about 600 bytes for each user that a pool ever had.
MAX_LONG_AD_BYTES = _imports("An ad in the long form", 16 * _MIB, "bytes")
MAX_AD_NESTING = _imports("Depth of JSON or XML", 32)
# An export may have all the attributes that a store keeps for a kind, and the declared ones too.
MAX_COLUMNS = _imports("Columns of a CSV", 30_000)
MAX_SLOTS = _imports("Slots in a snapshot", 500_000)
MAX_POOLS_PER_IMPORT = _imports("Pools in one import", 100)
MAX_ATTRIBUTE_NAMES = _imports("Attributes in one import", 100_000)
MAX_NAMES_PER_KIND = _imports("Names of one kind in an import or poll", 100_000)

_store = _Topic("The store")
MAX_STORED_POOLS = _store("Pools", 10_000)
MAX_STORED_NAMES = _store("Names of one kind in a pool", 200_000)
# Declared metrics do not count, so that a site's own attributes can never crowd one out.
MAX_STORED_ATTRIBUTES = _store("Undeclared attributes of one kind in a pool", 20_000)
# PostgreSQL cannot index much longer keys.
MAX_NAME_BYTES = _store("A name", 2000, "bytes")
# HTCondor numbers clusters and procs with 32-bit integers. A factory's proc is -1.
MAX_JOB_NUMBER = _store("A job's cluster or proc", 2**31 - 1)
# An import holds the write lock only while it copies what it has already parsed.
MAX_WRITE_WAIT_SECONDS = _store("The wait for another writer", 120, "seconds")

_queries = _Topic("Queries")
MAX_QUERY_POOLS = _queries("Pools in one query", 64)
MAX_METRICS = _queries("Metrics in one query", 4096)
# A frame is held whole, at 8 bytes a cell.
MAX_FRAME_CELLS = _queries("Cells in a frame of samples", 250_000_000)
MAX_JOB_FRAME_CELLS = _queries("Cells in a frame of jobs", 50_000_000)
MAX_JOB_COLUMNS = _queries("Attributes in a listing of jobs", 500)
MAX_USAGE_NAMES = _queries("Values of an attribute to group usage by", 200_000)
MAX_USAGE_KEYS = _queries("Keys to group usage by", 6)
MAX_ACCOUNTS = _queries("Rows of an accounts file", 200_000)
# A server has others to answer. A command reads any number.
MAX_JOBS_READ_FOR_A_PAGE = _queries("Jobs that the Usage page groups by an attribute", 1_000_000)

_server = _Topic("The server")
MAX_LIVE_POOLS = _server("Live pools", 32)
MAX_JOB_ATTRIBUTES = _server("A site's own job attributes to sample", 100)
MAX_UPLOAD_BYTES = _server("An upload", 256 * _MIB, "bytes")
MAX_REQUEST_BYTES = _server("Any other request", 24 * _MIB, "bytes")
MAX_TRANSFERS = _server("Downloads and uploads at once", 10)
MAX_API_CELLS = _server("Cells in a reply of `/api/`", 1_000_000)
MAX_API_REQUESTS = _server("Requests to `/api/` at once", 16)
MAX_SILENT_SECONDS = _server("A client that neither sends nor reads", 30, "seconds")

_alerts = _Topic("Alerts and boards")
MAX_RECEIVERS = _alerts("Receivers", 50)
MAX_RULES = _alerts("Rules", 200)
MAX_RULE_SECONDS = _alerts("A rule's `for`", 7 * _DAY, "seconds")
# For each pool. As many that have ended are kept besides.
MAX_SILENCES = _alerts("Silences", 200)
MAX_SILENCE_SECONDS = _alerts("A silence", 366 * _DAY, "seconds")
MAX_BOARDS = _alerts("Boards", 200)
MAX_BOARD_CHARTS = _alerts("Charts on a board", 24)
MAX_BOARD_CHARACTERS = _alerts("A board's file", 128 * _KIB, "characters")
