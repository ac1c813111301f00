"""A stand-in for HTCondor's bindings. A collector behaves as its host name says."""

import os
import socket
from enum import Enum
from pathlib import Path

import classad2

AdType = Enum("AdType", "Collector Schedd Negotiator Submitter Accounting Startd")


class HTCondorException(Exception):
    pass


class Collector:
    def __init__(self, pool):
        self._pool = pool

    def query(self, ad_type, constraint=None, projection=None, statistics=None):
        if not isinstance(projection, list):
            raise TypeError("projection must be a list")
        if log := os.environ.get("FAKE_QUERY_LOG"):
            with Path(log).open("a") as file:
                print(ad_type.name, file=file)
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
                "Pid": os.getpid(),
                "JobsStarted": classad2.Value.Undefined,
                "JobsExited": classad2.Value.Error,
                "CurbMatchmaking": classad2.ExprTree("RecentDaemonCoreDutyCycle > 0.98"),
                "Ports": [1, 2],
                "WantResAd": True,
            }
        ]
