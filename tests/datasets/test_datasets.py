from tests.support.api import ok, refused


def test_a_project_is_made_once_with_its_default_dataset(api):
    project = ok(api.post("/api/v1/projects", json={"slug": "default"}), 201)
    assert ok(api.post("/api/v1/projects", json={"slug": "default"}), 200) == project
    assert ok(api.get(api.project)) == project
    assert api.everything("/api/v1/projects") == [project]
    listed = ok(api.get(f"{api.project}/datasets"))
    assert listed["max_datasets"] == 20
    assert listed["data"] == [
        {
            "id": project["default_dataset_id"],
            "name": "Default",
            "is_default": True,
            "archived_at": None,
            "ready_count": 0,
            "origins": [],
        }
    ]


def test_a_name_is_taken_in_any_letter_case(api):
    first = api.new_dataset("Ação")
    taken = api.post(f"{api.project}/datasets", json={"name": " AÇÃO"})
    assert refused(taken) == (409, "dataset_name_taken")
    assert refused(api.put(api.dataset, json={"name": "ação"})) == (409, "dataset_name_taken")
    assert ok(api.put(first, json={"name": "AÇÃO"}))["name"] == "AÇÃO"


def test_archived_datasets_count_toward_the_limit(api):
    for number in range(19):
        ok(api.post(f"{api.new_dataset(f'set {number}')}/archive"))
    one_more = api.post(f"{api.project}/datasets", json={"name": "one more"})
    assert refused(one_more) == (409, "dataset_limit_reached")


def test_an_archived_dataset_is_readable_and_takes_no_writes(api):
    archived = ok(api.post(f"{api.dataset}/archive"))
    assert archived["archived_at"].endswith("Z")
    assert ok(api.post(f"{api.dataset}/archive")) == archived
    assert api.pairs() == []
    assert refused(api.put(api.dataset, json={"name": "new"})) == (409, "dataset_archived")
    assert ok(api.post(f"{api.dataset}/unarchive"))["archived_at"] is None
    ok(api.put(api.dataset, json={"name": "new"}))


def test_a_bad_name_or_an_unknown_field_is_refused(api):
    for body in ({"name": " "}, {"name": "a\0b"}, {"name": "x" * 101}, {"name": "a", "b": 1}, []):
        assert refused(api.put(api.dataset, json=body)) == (400, "invalid_request")
