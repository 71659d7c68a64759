"""A program of its own: `comment_checker.py FILE` lists comments that promise work, and then exits with 1."""

import re
import sys

PROMISE = re.compile(rb"(?:#|//)\s*(TODO|FIXME|XXX)\b")

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        found = [(number, match[1].decode()) for number, line in enumerate(file, 1) if (match := PROMISE.search(line))]
    for number, word in found:
        print(f"line {number} leaves a {word}")
    sys.exit(1 if found else 0)
