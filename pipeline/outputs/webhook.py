"""Post a message to a webhook, in the form that the service behind it accepts."""

import html
import json
import time
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

ATTEMPTS = 4
SECONDS_TO_ANSWER = 10
FIRST_PAUSE, LONGEST_PAUSE = 1, 30  # These are seconds.
LONGEST_TEXT = 2000  # Discord refuses more characters than this.
DISCORD_DOMAINS = (".discord.com", ".discordapp.com")
TEAMS_DOMAINS = (".logic.azure.com", ".api.powerplatform.com", ".webhook.office.com")
HEADERS = {"Content-Type": "application/json", "User-Agent": "Nightcast"}  # Some services refuse Python's own agent.


class DeliveryError(Exception):
    """The message did not arrive. The text never quotes the address, which is often a secret."""


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow a redirect with a GET, which succeeds without the message."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def payload(address: str, text: str, fields: Mapping[str, str]) -> dict[str, object]:
    """Return the JSON for the service at an address. The text may quote a user's file, so it must mention nobody."""
    parts, text = urlsplit(address), text[:LONGEST_TEXT]
    host = f".{parts.hostname}"
    if host.endswith(DISCORD_DOMAINS) and not parts.path.endswith("/slack"):  # That path takes Slack's form.
        return {"content": text, "allowed_mentions": {"parse": []}}
    message: dict[str, object] = {"text": html.escape(text, quote=False), **fields}
    if host.endswith(TEAMS_DOMAINS):
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [{"type": "TextBlock", "text": text, "wrap": True}]}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return message | {"type": "message", "attachments": [attachment]}
    return message


def post(address: str, text: str, fields: Mapping[str, str]) -> None:
    """Deliver a message, and try again while the service is busy, failing or out of reach."""
    for attempt in range(ATTEMPTS):
        pause = FIRST_PAUSE * 2**attempt
        try:
            request = Request(address, json.dumps(payload(address, text, fields)).encode(), HEADERS)
            build_opener(_NoRedirects).open(request, timeout=SECONDS_TO_ANSWER).close()
            return
        except HTTPError as error:
            error.close()
            problem = f"it answered with status {error.code}"
            if error.code != HTTPStatus.TOO_MANY_REQUESTS and error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
            if (asked := error.headers.get("Retry-After", "")).isdecimal():
                pause = min(int(asked), LONGEST_PAUSE)
        except ValueError:
            problem = "its address is not valid, or names a variable that is not set"
            break
        except (OSError, HTTPException) as error:
            problem = str(getattr(error, "reason", type(error).__name__))
        if attempt + 1 < ATTEMPTS:
            time.sleep(pause)
    raise DeliveryError(problem)
