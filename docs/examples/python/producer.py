"""Sends events to topk in batches, with idempotent retries. Needs only Python 3.9's standard library."""

import http.client
import json
import logging
import random
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]
OnRejected = Callable[[Event, str, str], None]  # The event, an error code and a message.

MAX_EVENTS = 1000
# The API takes 4 MB, but a server that refuses a larger body than this may hang up before its response is read.
MAX_BYTES = 250_000


class SendError(Exception):
    """A batch failed. Earlier batches were counted, and this one may have been."""


@dataclass
class Producer:
    url: str
    key: str = ""
    board: str = "default"
    retry_seconds: float = 120  # For each batch. Keep it well under the hour that an idempotency key lasts.

    def send(self, events: Iterable[Event], on_rejected: OnRejected, send_id: str = "") -> int:
        """Returns how many events were accepted.

        After a SendError or a crash, the same events with the same send_id count once, for an hour from the first call.
        """
        if not self.url.startswith(("http://", "https://")):
            raise ValueError(f"the URL must start with http:// or https://, but is {self.url!r}")
        prefix = urllib.parse.quote(send_id) or uuid.uuid4().hex
        accepted = 0
        for number, (batch, body) in enumerate(_batches(events, on_rejected)):
            receipt = self._post(body, f"{prefix}-{number}")
            accepted += receipt["accepted"]
            for error in receipt["errors"]:
                on_rejected(batch[error["index"]], error["code"], error["message"])
        return accepted

    def _post(self, body: bytes, idempotency_key: str) -> dict[str, Any]:
        query = urllib.parse.urlencode({"board": self.board, "max_errors": MAX_EVENTS})
        headers = {"Content-Type": "application/json", "Idempotency-Key": idempotency_key}
        request = urllib.request.Request(f"{self.url.rstrip('/')}/api/v1/events?{query}", body, headers)
        request.add_unredirected_header("X-Api-Key", self.key.strip())
        # Keys expire by the wall clock, which also runs while this machine sleeps.
        deadline = time.time() + self.retry_seconds
        backoff = 0.1
        while True:
            pause = random.uniform(backoff / 2, backoff)
            try:
                status, retry_after, text = _exchange(request)
            except (OSError, http.client.HTTPException) as error:
                failure = str(error)
                if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
                    raise SendError(failure) from error
            else:
                if status == 202 or (status == 400 and '"all_rejected"' in text):
                    return json.loads(text)
                failure = f"HTTP {status}: {text[:500].strip()}"
                if status not in (408, 429) and (status < 500 or status == 501):
                    raise SendError(failure)
                if retry_after.isdecimal():
                    pause += int(retry_after)
            if time.time() + pause < deadline:
                logging.getLogger(__name__).warning("topk: retrying in %.1f s after %s", pause, failure)
                time.sleep(pause)
                if time.time() < deadline:
                    backoff = min(2 * backoff, 10)
                    continue
            raise SendError(f"out of time to retry after {failure}")


def _exchange(request: urllib.request.Request) -> tuple[int, str, str]:
    try:
        response = urllib.request.urlopen(request, timeout=40)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.headers.get("Retry-After", ""), response.read().decode(errors="replace")


def _batches(events: Iterable[Event], on_rejected: OnRejected) -> Iterator[tuple[list[Event], bytes]]:
    batch: list[Event] = []
    texts: list[str] = []
    size = 0
    for event in events:
        try:
            text = json.dumps(event, allow_nan=False, separators=(",", ":"))  # ASCII, so its length is in bytes.
            if len(text) > MAX_BYTES:
                raise ValueError(f"the event is over {MAX_BYTES} bytes")
        except (TypeError, ValueError) as error:
            on_rejected(event, "invalid_event", str(error))
            continue
        if batch and (len(batch) == MAX_EVENTS or size + len(text) > MAX_BYTES):
            yield batch, f"[{','.join(texts)}]".encode()
            batch, texts, size = [], [], 0
        batch.append(event)
        texts.append(text)
        size += len(text) + 1
    if batch:
        yield batch, f"[{','.join(texts)}]".encode()
