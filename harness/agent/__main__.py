"""`python -m harness.agent` reads one job, as a line of JSON, from standard input."""

import sys

import msgspec

from harness.agent.process import Job, run_job

if __name__ == "__main__":
    try:
        job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    except msgspec.DecodeError as error:
        sys.exit(f"standard input must hold one job as a line of JSON: {error}")
    run_job(job)
