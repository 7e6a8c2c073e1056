"""A new table or kind of job must say how its data is deleted."""

import pytest

from app.db.tables import Base, With, load_models
from app.deletion.scope import RULES
from tasks.registry import HANDLERS, load_handlers

load_models()
load_handlers()

MODELS = sorted((mapper.class_ for mapper in Base.registry.mappers), key=str)
NEEDS = {
    "dataset_id": With.DATASET | With.OWN_STEP,
    "source_id": With.DATASET,
    **dict.fromkeys(["identity_id", "reviewer", "user", "user_id"], With.PERSON),
    **dict.fromkeys(["span_key", "slot"], With.SPAN),
}
# What they are sent names no end user, or only as a hash.
IMPERSONAL_KINDS = {"import", "audit", "freeze", "search_index"}
IMPERSONAL_KINDS |= {"dataset_deletion", "project_deletion", "erasure"}


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__tablename__)
def test_a_table_says_what_deletes_its_rows(model):
    assert "deleted_with" in vars(model), "declare it; see app.db.tables.With"
    for column in model.__table__.c:
        assert column.name not in NEEDS or model.deleted_with & NEEDS[column.name], column
        if "projects" in {key.column.table.name for key in column.foreign_keys}:
            assert model.deleted_with & (With.PROJECT | With.OWN_STEP), column


def test_erasure_has_a_rule_for_each_kind_of_job_that_can_name_a_person():
    declared = {name for name, steps in HANDLERS.items() if steps.__module__.startswith("tasks.")}
    assert declared - IMPERSONAL_KINDS == set(RULES)
