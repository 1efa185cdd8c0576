"""Schemathesis loads this in its own process."""

from urllib.parse import urljoin

import httpx2
import schemathesis


@schemathesis.hook
def after_call(context, case, response):
    """Jobs that were left to run would fill the queue, and slow every other request."""
    for place in response.headers.get("location", []):
        httpx2.post(urljoin(response.request.url, f"{place}/cancel")).raise_for_status()
