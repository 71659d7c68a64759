"""A script: act out the steps of a `checkpoint` answer on a real log, and die as the request leaves.

It is run by path, with a root and the steps as arguments, so that it starts without the course.
"""

import sys

import psutil

from harness.persistence import Coordinator, JsonlBackend
from harness.session import Session, SessionStore, user_message

if __name__ == "__main__":
    store = SessionStore()
    Coordinator(store, JsonlBackend(sys.argv[1]), window=3600)
    session = store.add(Session("drill"))
    session.append("turn/start", {"turn": 1})
    store.flush(session)
    for step in sys.argv[2:]:
        if step == "log_question":
            session.append("user/message", user_message("Is the lamp lit?"), surface_op="append")
        elif step == "flush":
            store.flush(session)
        elif step == "ask_model":
            print("asked", flush=True)
            psutil.Process().kill()
