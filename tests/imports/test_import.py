from tests.imports.files import H


def test_a_file_is_stored_tagged_and_accounted_for(api):
    content = 'anchor,positive,tags\nq1,p1,"a, B"\nq2,p2,b\nq1,p1,c\n,p,\n'
    job = api.succeeded(api.send_file(content, tag="all", tags_column="tags"))
    assert job["counts"] == {"rows": 4, "created": 2, "duplicates": 1, "rejected": 1, "tagged": 0}
    assert {name: tag["count"] for name, tag in api.tags().items()} == {
        "all": 2,
        "a": 1,
        "B": 2,
        "c": 1,
    }
    assert [found["id"] for found in api.everything(f"{api.dataset}/imports")] == [job["id"]]


def test_the_command_imports(api, stack, tmp_path):
    (tmp_path / "a.csv").write_text(H + "q,p\n")
    done = stack.run("import", tmp_path / "a.csv", "--tag", "x", api=api)
    assert done.returncode == 0, done.stderr
    assert len(api.pairs()) == 1
