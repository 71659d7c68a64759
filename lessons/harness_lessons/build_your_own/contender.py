"""A process that takes and leaves a lock when it is told to. The check of `one_writer` runs this file."""

import os
import pickle
import sys
import traceback
from pathlib import Path


def main() -> None:
    reports, sys.stdout = sys.stdout, sys.stderr

    def say(word: str) -> None:
        print(word, file=reports, flush=True)

    lock = pickle.loads(Path(sys.argv[1]).read_bytes())
    while name := sys.stdin.readline().strip():
        say("trying")
        order = None
        try:
            with lock(Path(sys.argv[1]).with_name(name)):
                say("in")
                order = sys.stdin.readline().strip()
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
