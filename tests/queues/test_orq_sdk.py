"""Every queue call of orq.ai's Python SDK, unchanged, given only the address and the key."""

import pytest
from orq_ai_sdk import Orq, models

from tests.support.api import ok
from tests.support.feedback import Span, define


@pytest.fixture
def queues(api, stack):
    with Orq(api_key=api.key, server_url=stack.url) as orq:
        yield orq.annotation_queues


def test_queues_are_made_paged_searched_changed_and_deleted(api, queues):
    define(api, "rating")
    names = ["Ação", "Bad calls", "More bad calls"]
    made = [queues.create(display_name=name, description="", project_id="p") for name in names]
    first, second, third = (queue.id for queue in made)

    def page(**asked):
        found = queues.list(**asked)
        return [queue.id for queue in found.data], found.has_more

    assert page(limit=2) == ([third, second], True)
    assert page(starting_after=second) == ([first], False)
    assert page(ending_before=first, limit=1) == ([second], True)
    assert page(ending_before=first) == ([third, second], False)
    assert (page(search="AÇÃ"), page(updated_by="nobody")) == (([first], False), ([], False))

    queues.update(annotation_queue_id=first, description="New", human_review_ids=["rating"])
    read = queues.retrieve(annotation_queue_id=first)
    assert (read.display_name, read.description, read.project_id) == ("Ação", "New", "p")
    assert (read.human_review_ids, read.workspace_id) == (["rating"], api.owner)
    queues.delete(annotation_queue_id=first)
    with pytest.raises(models.ErrorResponse, match="No queue has the id"):
        queues.retrieve(annotation_queue_id=first)


def test_items_are_added_paged_read_removed_and_cleared(api, queues):
    define(api, "rating", "note")
    spans = [Span(api, "run/7", f"call/{number}").send() for number in range(3)]
    ok(spans[0].annotate(note="Seen", by="ana"))
    queue = {
        "annotation_queue_id": queues.create(display_name="Q", description="", project_id="").id
    }

    added = queues.add_items(**queue, items=[span.ids for span in spans])
    assert [(item.type, item.span_id) for item in added] == [
        ("span", f"call/{n}") for n in range(3)
    ]
    assert [item.used_human_review_ids for item in added] == [["note"], [], []]
    assert queues.add_items(**queue, items=[spans[1].ids] * 2) == [added[1]]
    assert queues.retrieve(**queue).metadata.items_count == 3
    page = queues.list_items(**queue, limit=1, starting_after=added[0].id)
    assert (page.data, page.has_more) == ([added[1]], True)
    queues.retrieve_item(**queue, item_id=added[0].id)  # the SDK keeps none of the span's fields

    queues.remove_items(**queue, span_ids=["call/0", "unknown"])
    assert queues.list_items(**queue).data == added[1:]
    queues.clear(**queue)
    assert queues.retrieve(**queue).metadata.items_count == 0
    assert spans[0].values() == {("note", "ana"): "Seen"}
