"""Submit what is on standard input through the bindings, and print its cluster id."""

import json
import sys

import htcondor2

if __name__ == "__main__":
    if sys.argv[1] == "dag":
        description = htcondor2.Submit.from_dag(*json.load(sys.stdin))
    else:
        description = htcondor2.Submit(sys.stdin.read())
    print(htcondor2.Schedd().submit(description).cluster())
