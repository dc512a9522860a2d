"""The forges' APIs: paging, duplicates, drafts and rate limits, and text that must stay text."""

import re
import time

import pytest
from forges import checkout_of, git, stand_in
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lads._api.pulls import PullSettings, forge_of
from lads._clients import forges as forge_module
from lads._clients.forges import GitHub
from lads._deliver.pulls.description import block, code, prose
from lads._values.errors import InputError, TemporaryError
from lads._values.results import Wording
from lads._values.runtime import silent

READY, DRAFT = Wording("fix: it", "Why."), Wording("fix: it", "Why.", draft=True)


@pytest.fixture(params=["github", "gitlab"])
def server(request, tmp_path):
    with stand_in(request.param, tmp_path) as forge:
        git(checkout_of(forge.push_url, tmp_path / "checkout", {"a": ""}), "push", "-q", "origin", "HEAD:lads/x")
        yield forge


@pytest.fixture
def client(server):
    named = {"forge": server.kind, "forge_url": server.url, "forge_token": server.token, "project": server.project}
    return forge_of(PullSettings(**named), silent)


@pytest.fixture
def waits(monkeypatch):
    class Clock:
        time, sleep = time.time, (slept := []).append

    monkeypatch.setattr(forge_module, "time", Clock)
    return Clock.slept


def test_pages_are_followed_and_only_as_far_as_needed(server, client):
    for number in range(7):
        server.add(f"topic-{number}")
    server.close(3)
    assert [pull.number for pull in client.pulls(only_open=True)] == [7, 6, 5, 4, 2, 1]
    assert [(pull.number, pull.state) for pull in client.pulls(branch="topic-2")] == [(3, "closed")]
    server.requests.clear()
    assert (next(client.pulls()).number, len(server.requests)) == (7, 1)


def test_a_lost_answer_makes_no_duplicate(server, client, waits):
    server.add("lads/x", is_fork=True)
    server.loses_next_answer = True
    assert (client.create("lads/x", "main", READY).number, len(server.stored), waits) == (2, 2, [1])


@pytest.mark.parametrize("has_drafts", [True, False])
def test_a_draft_can_become_ready_and_a_draft_again(server, client, has_drafts):
    server.has_drafts, seen = has_drafts, []
    client.create("lads/x", "main", DRAFT)
    for wording in (DRAFT, READY, DRAFT):
        client.update(next(client.pulls()), wording)
        seen.append(server.pulls()[0].draft or server.pulls()[0].title.startswith("Draft: "))
    assert seen == [True, False, True]


def test_rate_limits_are_waited_out_as_the_forge_asks(server, client, waits):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 80)}
    server.mishaps += [("POST", 429, {"Retry-After": "7"}, {}), ("POST", 403, spent, {})]
    server.mishaps += [("POST", 403, {}, {"message": "You have exceeded a secondary rate limit."})]
    assert client.create("lads/x", "main", READY).number == 1
    assert (waits[0], 7 < waits[1] <= 80, waits[2]) == (7, True, 60)


def test_a_long_rate_limit_is_reported_and_not_waited_for(server, client, waits):
    server.mishaps.append(("GET", 429, {"Retry-After": "1800"}, {"message": "Retry later"}))
    with pytest.raises(TemporaryError, match="rate limit lifts in 1800 s"):
        list(client.pulls())
    assert waits == []


@pytest.mark.parametrize(
    ("site", "api"),
    [
        ("github.com", "https://api.github.com"),
        ("https://api.github.com/", "https://api.github.com"),
        ("https://git.example.test", "https://git.example.test/api/v3"),
        ("https://git.example.test/api/v3", "https://git.example.test/api/v3"),
    ],
)
def test_githubs_api_is_found_from_either_address(site, api):
    assert GitHub(site, "ops/sources", "token")._api == api


def test_an_address_with_credentials_is_refused_unquoted():
    with pytest.raises(InputError, match="no credentials") as refusal:
        GitHub("https://ops:hunter22@git.example.test", "ops/sources", "token")
    assert "hunter22" not in str(refusal.value)


REFERENCES = ["@ops", "closes #1", "Fixes ops/x#2", "!3", "GH-4", "fixes OPS-5", "resolves https://h.test/a/issues/6"]
MARKUP = ["www.h.test", "[a](b)", "![a](b)", "<img src=x>", "<!--", "/close", "```", "~~~", "# ", *"`|\\*\n\r \u202ea"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(REFERENCES + MARKUP), min_size=1, max_size=8).map("".join))
def test_any_text_stays_text(text):
    body = f"- Said: {prose(text)}\n\n| a | b |\n| - | - |\n| {code(text)} | end |\n\n{block([text])}\n\nlast"
    page = MarkdownIt().enable(["table", "strikethrough"]).render(body)
    assert set(re.findall(r"<(\w+|!)", page)) <= {
        "ul",
        "li",
        "code",
        "pre",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "<td>end</td>" in page
    assert page.endswith("<p>last</p>\n")
    assert not re.search(r"^/|(?<!\w)@\w|[#!]\d|\bGH-\d|issues/\d|\bfixes OPS|\u202e", body, re.MULTILINE)
    assert not re.search(r"://|www\.", re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL))
