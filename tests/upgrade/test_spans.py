from tests.support.api import ok


def test_old_spans_have_the_new_fields_and_can_be_found_by_them(upgraded):
    api = upgraded.api
    [chat] = api.everything("/api/v1/spans", model="small", session_id="session-1")
    assert (chat["status"], chat["error"], chat["user_id"]) == (None, None, None)
    assert chat["messages"] == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
    ]
    of_user = api.everything("/api/v1/spans", user_id="user-7")
    assert [span["input_text"] for span in of_user] == ["Wie spät ist es?"] * 2
    [rating, *_] = [one for one in of_user[-1]["annotations"] if one["key"] == "rating"]
    found = ok(api.get("/api/v1/spans", params={"key": "rating", "value": rating["value"]}))
    assert "answer" in [span["span_id"] for span in found["data"]]


def test_an_old_span_whose_convention_was_unknown_is_read_now(upgraded):
    [call] = upgraded.stack.client("vercel").everything("/api/v1/spans", user_id="user-9")
    assert (call["kind"], call["input_text"], call["output_text"]) == ("chat_completion", "Q", "A")
