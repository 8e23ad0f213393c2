from tests.support.study import pupil


def test_a_method_is_added_to_a_study_at_its_own_cost(study, serve):
    server = serve(pupil())
    first = study("none,examples", "--base-url", server.url)
    paid_at_first = len(server.requests)
    more = study("none,examples,history", "--base-url", server.url, "--reuse", "study")
    assert (more.code, more.json["reuse"]["reused"]["calls"]) == (0, paid_at_first)
    assert len(server.requests) - paid_at_first == more.json["reuse"]["paid"]["calls"] > 0
    assert more.methods["examples"]["score"] == first.methods["examples"]["score"]
