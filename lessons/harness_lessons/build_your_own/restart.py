"""A new process that is given a log, and prints the key of each retry. The check of `retry_safely` runs this file."""

import pickle
import sys


def main() -> None:
    reports, sys.stdout = sys.stdout, sys.stderr

    def send(call: object, key: str) -> str:
        print(key, file=reports, flush=True)
        return "Ordered."

    retry_safely, log = pickle.load(sys.stdin.buffer), pickle.load(sys.stdin.buffer)
    retry_safely(log, send)


if __name__ == "__main__":
    main()
