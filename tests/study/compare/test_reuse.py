def test_a_method_is_added_to_a_study_at_its_own_cost(study):
    first = study("none,examples")
    more = study("none,examples,history", "--reuse", "study")
    assert (more.code, more.json["reuse"]["reused"]["calls"]) == (0, len(first.requests))
    assert len(more.requests) == more.json["reuse"]["paid"]["calls"] > 0
    assert more.methods["examples"]["score"] == first.methods["examples"]["score"]
