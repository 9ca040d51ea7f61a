"""Usage: send.py URL RETRY_SECONDS SEND_ID < EVENTS. A weight of "NaN" is sent as that number."""

import json
import os
import sys

from producer import Producer

url, retry_seconds, send_id = sys.argv[1:]
events = (e | {"weight": float("nan")} if e.get("weight") == "NaN" else e for e in map(json.loads, sys.stdin))
producer = Producer(url, os.environ["TOPK_KEY"], board="views", retry_seconds=float(retry_seconds))
print("accepted", producer.send(events, lambda event, code, _: print(event["event_id"], code), send_id))
