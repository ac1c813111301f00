"""A stand-in for HTCondor's bindings. A collector behaves as its host name says."""

import os
import socket
from enum import Enum
from pathlib import Path

import classad2

AdType = Enum("AdType", "Collector Schedd Negotiator Submitter Accounting Startd")
QueryOpt = Enum("QueryOpt", "Default GroupBy SummaryOnly IncludeClusterAd")


class HTCondorException(Exception):
    pass


def _log(query):
    if log := os.environ.get("FAKE_QUERY_LOG"):
        with Path(log).open("a") as file:
            print(query, file=file)


class Schedd:
    """Its queue is empty, and one job has finished."""

    def __init__(self, location):
        self._address = location["MyAddress"], location["CondorVersion"]

    def query(self, constraint, projection, limit, opts):
        _log(opts.name)
        return []

    def history(self, constraint, projection, match, since):
        _log("history")
        if isinstance(since, str):
            raise ValueError("since string must be in the form {clusterID}.{procID}")
        job = {"GlobalJobId": "ap#7.0#100", "QDate": 100, "JobStatus": 4, "Site": "north"}
        return [{name: value for name, value in job.items() if name in projection}]


class Collector:
    def __init__(self, pool):
        self._pool = pool

    def query(self, ad_type, constraint=None, projection=None, statistics=None):
        if not isinstance(projection, list):
            raise TypeError("projection must be a list")
        _log(ad_type.name)
        host, _, port = self._pool.partition(":")
        if host == "refusing":
            raise HTCondorException("Failed communication with collector.")
        if host == "fatal":
            os._exit(4)
        if host == "127.0.0.1":
            with socket.create_connection((host, int(port))) as connection:
                connection.recv(1)
        if ad_type is not AdType.Schedd:
            return []
        return [
            {
                "MyType": "Scheduler",
                "Name": "ap",
                "MyAddress": "<ap>",
                "Pid": os.getpid(),
                "JobsStarted": classad2.Value.Undefined,
                "JobsExited": classad2.Value.Error,
                "CurbMatchmaking": classad2.ExprTree("RecentDaemonCoreDutyCycle > 0.98"),
                "Ports": [1, 2],
                "WantResAd": True,
            }
        ]
