from tests.support.feedback import listed


def test_an_annotation_takes_its_source_from_the_key_that_sent_it(upgraded):
    sources = {(one["identity_id"], one["source"]) for one in listed(upgraded.api)["data"]}
    assert sources == {("reviewer-1", "reviewer"), ("user-7", "app"), ("user-8", "app")}
