"""Sends notifications from a short-lived subprocess that runs this module.

Apprise takes over a second and 50 MB to load its services, and its threads cannot be stopped. Its
messages can quote a URL, which is usually a secret, so none of them is forwarded.
"""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal
lazy from concurrent.futures import ThreadPoolExecutor

lazy import apprise

lazy from agentui.system.process import capture_output

SEND_TIMEOUT = 20.0  # seconds per notification
URL_EXAMPLES = "such as ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID"

Tone = Literal["info", "success", "warning", "failure"]


@dataclass(frozen=True)
class Notification:
    title: str
    body: str
    tone: Tone = "info"


@dataclass(frozen=True)
class SendResult:
    sent: int = 0  # the number of leading notifications that were sent
    problem: str | None = None  # a predicate, to follow the URL's label
    usable: bool = True  # a retry may succeed


async def send_notifications(
    batches: Sequence[tuple[str, Sequence[Notification]]],
) -> list[SendResult]:
    """Send each URL its notifications, in order. A URL with none is only validated."""
    request = json.dumps(
        [(url, list(map(asdict, notifications))) for url, notifications in batches]
    )
    timeout = 60 + SEND_TIMEOUT * max(len(notifications) for _, notifications in batches)
    argv = [sys.executable, "-P", "-m", __name__]
    try:
        _, output = await capture_output(argv, os.environ, request.encode(), timeout)
        return [SendResult(**result) for result in json.loads(output.rpartition("\n")[2])]
    except OSError, ValueError:
        return [
            SendResult(problem="was not tried, since apprise could not be run") for _ in batches
        ]


def format_url_label(position: int) -> str:
    return f"URL {position + 1} in `notify`"


def _load_service(url: str) -> apprise.Apprise | SendResult:
    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="AgentUI", app_desc="AgentUI"))
    if service.add(url):
        return service
    scheme = url.partition("://")[0].lower()
    if "://" in url and scheme in apprise.plugins.N_MGR and not scheme.startswith("http"):
        problem = f"is not a {scheme}:// URL that apprise can use here. Check that it is whole"
    elif scheme in ("http", "https"):
        problem = (
            "is no service's that apprise knows. For your own webhook, write jsons://HOST/PATH"
        )
    else:
        problem = f"does not begin with a service that apprise knows, {URL_EXAMPLES}"
    return SendResult(problem=problem, usable=False)


def _deliver(
    service: apprise.Apprise | SendResult, notifications: list[dict[str, str]]
) -> SendResult:
    if isinstance(service, SendResult):
        return service
    for sent, notification in enumerate(notifications):
        result = service.notify(
            notification["body"],
            notification["title"],
            notification["tone"],
            "text",
            timeout=SEND_TIMEOUT,
        )
        if not result:
            log_text = " ".join(entry.message for entry in result.logs())
            status = re.search(r"error=([45]\d\d)\b", log_text)
            cause = f"answered with status {status[1]}" if status else "refused or gave no answer"
            return SendResult(sent, f"did not take a notification: the service {cause}")
    return SendResult(len(notifications))


def _main() -> None:
    urls, notifications = zip(*json.load(sys.stdin), strict=True)
    with ThreadPoolExecutor(len(urls)) as pool:
        results = list(pool.map(_deliver, list(map(_load_service, urls)), notifications))
    print(f"\n{json.dumps(list(map(asdict, results)))}", end="", flush=True)
    os._exit(0)  # a send that timed out still holds a thread


if __name__ == "__main__":
    _main()
