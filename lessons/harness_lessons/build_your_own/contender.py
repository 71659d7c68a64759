"""A process that takes and leaves a lock when it is told to. The check of `one_writer` runs this file."""

import os
import pickle
import sys
import traceback
from pathlib import Path

RECORD = b'{"v": 1, "seq": 0}\n'
LOCKING = ("fcntl.flock", "fcntl.lockf", "fcntl.fcntl", "msvcrt.locking")  # Python's audit events


def main() -> None:
    reports, sys.stdout = sys.stdout, sys.stderr
    pausing = False

    def say(word: str) -> None:
        print(word, file=reports, flush=True)

    def pause_before_locking(event: str, arguments: object) -> None:
        nonlocal pausing
        if pausing and event in LOCKING:
            pausing = False
            say("paused")
            sys.stdin.readline()

    lock = pickle.loads(Path(sys.argv[1]).read_bytes())
    sys.addaudithook(pause_before_locking)
    while words := sys.stdin.readline().split():
        say("trying")
        log, pausing, order = Path(sys.argv[1]).with_name(words[0]), "pausing" in words, None
        try:
            with lock(log):
                pausing = False
                say("in")
                while (order := sys.stdin.readline().strip()) == "use":
                    with log.open("ab") as file:
                        file.write(RECORD)
                    log.read_bytes()
                    say("used")
                if order == "die":
                    os._exit(1)  # As with a kill, nothing gets to tidy up.
                if order == "raise":
                    raise LookupError("the turn failed")
        except (Exception, SystemExit) as error:
            said = ascii(traceback.format_exception_only(error)[-1].strip())
            say("raised" if order == "raise" else f"refused {said}")
        else:
            say("out")


if __name__ == "__main__":
    main()
