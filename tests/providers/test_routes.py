from xplearn.providers.table import COMPATIBLE, GOOGLE, endpoint_at, provider_of_a_program, url_named_by

HOST = "https://generativelanguage.googleapis.com"


def test_only_googles_native_routes_are_named_as_googles():
    assert provider_of_a_program(f"{HOST}/v1beta/models/m:generateContent") is GOOGLE
    assert provider_of_a_program(f"{HOST}/v1beta/openai/chat/completions") is COMPATIBLE
    assert provider_of_a_program(f"{HOST}/v1beta/openai") is COMPATIBLE


def test_a_route_names_its_url_unless_a_variable_holds_that():
    assert url_named_by(f"{endpoint_at('http://[::1]:8')}/v1/responses") == "http://[::1]:8/v1/responses"
    assert url_named_by("OPENAI_BASE_URL/responses") is None
