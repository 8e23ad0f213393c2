"""Secrets are found by their names, and data that only resembles them is kept."""

import pytest

from xplearn.record.web_secrets import Secrets

SECRET = "Abc123def456ghi"


@pytest.mark.parametrize("name", ["key", "api_key", "apiKey", "token", "access_token", "X-Amz-Signature", "appid"])
def test_a_secret_in_a_query_is_struck_out(name):
    assert Secrets([]).scrub_url(f"host/a?q=1&{name}={SECRET}") == f"host/a?q=1&{name}=[redacted]"


@pytest.mark.parametrize("query", ["key=population", f"pageToken={SECRET}", f"id={SECRET}", "token=hello"])
def test_other_parts_of_a_query_are_kept(query):
    assert Secrets([]).scrub_url(f"host/a?{query}") == f"host/a?{query}"


@pytest.mark.parametrize(
    "body", ['{"a": {"password": "%s"}}', "user=me&password=%s", '--b\r\nx; name="password"\r\n\r\n%s']
)
def test_a_password_of_any_length_is_struck_out_of_a_body(body):
    assert Secrets([]).scrub_request_body(body % "abc") == body % "[redacted]"


def test_a_replay_that_sends_the_mark_back_makes_the_same_request():
    assert Secrets([]).scrub_url("a?sig=%5Bredacted%5D") == Secrets([]).scrub_url(f"a?sig={SECRET}")


def test_a_response_keeps_no_cookie_and_no_header_of_an_account():
    headers = [("set-cookie", f"id={SECRET}; Path=/"), ("x-account", "7"), ("etag", "e"), ("x-csrf-token", "t")]
    kept = {"set-cookie": ["id=[redacted]; Path=/"], "etag": ["e"], "x-csrf-token": ["[redacted]"]}
    assert Secrets([]).kept_headers(headers) == kept


def test_a_reply_with_the_tokens_of_a_text_grants_none():
    assert not Secrets([]).learn_from_a_reply('{"token": "internationalization", "next_page_token": "Abc123def456ghi"}')


def test_an_echo_is_no_grant_but_the_same_token_at_a_second_login_is():
    secrets = Secrets(["own-key-0123456789"])
    assert not secrets.learn_from_a_reply('{"url": "/s?api_key=own-key-0123456789"}')
    granted = '{"access_token": "Granted0123456789"}'
    assert secrets.learn_from_a_reply(granted, "/login")
    assert secrets.learn_from_a_reply(granted, "/login")
    assert not secrets.learn_from_a_reply(granted, "/s?access_token=Granted0123456789")
