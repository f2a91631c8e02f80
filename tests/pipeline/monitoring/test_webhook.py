from datetime import date

import pytest

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.outputs.alarm import raise_alarm
from nightcast.pipeline.outputs.webhook import payload

FIELDS = {"project": "test", "as_of": "2024-03-10", "reason": "why"}


@pytest.mark.parametrize(
    ("refusals", "posts", "delivered"),
    [([429, 500, 503], 4, True), ([502] * 4, 4, False), ([404], 1, False), ([302], 1, False), ([307], 1, False)],
)
def test_a_busy_service_is_tried_again_and_a_redirect_is_no_delivery(workspace, webhook, refusals, posts, delivered):
    workspace.configure(webhook="$HOOK")
    webhook.refusals = list(refusals)
    raise_alarm(ProjectFile(workspace.path), date(2024, 3, 10), "why")
    assert webhook.requests == ["POST"] * posts
    assert webhook == [{"text": "Nightcast, test: why", **FIELDS}] * delivered
    attention = " ".join(api.status(workspace.path).attention)
    assert (f"could not be told: it answered with status {refusals[-1]}" in attention) != delivered
    assert "secret" not in attention


def test_status_says_when_the_webhooks_variable_is_not_set(workspace):
    workspace.configure(webhook="$NOT_SET")
    raise_alarm(ProjectFile(workspace.path), date(2024, 3, 10), "why")
    assert "names a variable that is not set" in " ".join(api.status(workspace.path).attention)


@pytest.mark.parametrize(
    "address", ["https://hooks.slack.com/services/x", "https://discord.com/api/webhooks/1/x/slack"]
)
def test_slack_gets_escaped_text(address):
    assert payload(address, "<!channel> & co", FIELDS)["text"] == "&lt;!channel&gt; &amp; co"


def test_discord_gets_content_within_its_limit_that_mentions_nobody():
    message = payload("https://discord.com/api/webhooks/1/x", "@everyone " * 300, FIELDS)
    assert message == {"content": "@everyone " * 200, "allowed_mentions": {"parse": []}}


@pytest.mark.parametrize("host", ["prod-1.westus.logic.azure.com:443", "a.environment.api.powerplatform.com"])
def test_teams_gets_an_adaptive_card(host):
    message = payload(f"https://{host}/workflows/x", "why", FIELDS)
    (attachment,) = message["attachments"]
    assert (message["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert (attachment["content"]["type"], attachment["content"]["body"][0]["text"]) == ("AdaptiveCard", "why")
