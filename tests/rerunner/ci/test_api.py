"""Waiting, retrying and redirects in the REST client."""

import time
from contextlib import closing

import pytest

from rerunner.ci.api import Api, HostError
from tests.support.code_hosts import TOKEN, Fault, GitHub, GitLab

only_github = pytest.mark.parametrize("host", [GitHub], indirect=True)


@pytest.fixture(params=[GitHub, GitLab])
def host(request):
    with closing(request.param()) as stand_in:
        yield stand_in


@only_github
@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (429, {"Retry-After": "7"}, "", 7),
        (403, {"Retry-After": "5"}, "", 5),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1000030"}, "", 31),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": "1000010"}, "", 11),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (503, {}, "", 1),
    ],
)
def test_it_waits_as_long_as_the_host_asks(host, monkeypatch, status, headers, message, wait):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    host.faults.append(Fault("GET", "comments", status, headers, message))
    waits = []
    with closing(Api(host.url, {"Authorization": f"Bearer {TOKEN}"}, waits.append)) as api:
        assert list(api.pages(host.comments_path)) == []
    assert waits == [wait]


@only_github
@pytest.mark.parametrize(
    ("fault", "requests", "words"),
    [
        (Fault("GET", "comments", 500, times=99), 4, "answered 500"),
        (Fault("GET", "comments", 422, times=99), 1, "scripted fault"),
        (Fault("GET", "comments", 429, {"Retry-After": "3600"}), 1, "too long"),
    ],
)
def test_it_gives_up_in_time(host, monkeypatch, fault, requests, words):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    host.faults.append(fault)
    api = Api(host.url, {"Authorization": f"Bearer {TOKEN}"}, lambda _: None)
    with closing(api), pytest.raises(HostError, match=words):
        api.call("GET", host.comments_path)
    assert len(host.requests) == requests


@only_github
def test_a_redirect_never_takes_the_token_to_another_address(host, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with closing(GitHub()) as other, closing(Api(host.url, {"Authorization": f"Bearer {TOKEN}"})) as api:
        host.faults.append(Fault("GET", "renamed", 301, {"Location": host.url + host.comments_path}))
        host.faults.append(Fault("GET", "moved", 301, {"Location": other.url + host.comments_path}))
        assert api.call("GET", "renamed") == []
        with pytest.raises(HostError, match="another address"):
            api.call("GET", "moved")
        assert other.requests == []
