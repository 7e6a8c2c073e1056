"""Short cuts for putting pairs in and getting versions out."""

import json

from tests.support.api import ok

TABLES = ["pairs", "triplets", "flagembedding", "full"]


def add(api, rows, dataset=None):
    """Each row is an anchor and a positive, and perhaps a negative and then tag names."""
    records = (
        {"anchor": a, "positive": p, "negative": rest[0] if rest else None, "tags": rest[1:]}
        for a, p, *rest in rows
    )
    content = "".join(json.dumps(record) + "\n" for record in records)
    job = api.succeeded(api.send_file(content, dataset, tags_column="tags", format="jsonl"))
    assert not job["counts"]["rejected"], api.rejects(job)


def freeze(api, dataset=None, **asked):
    """The new version's path."""
    versions = f"{dataset or api.dataset}/versions"
    job = ok(api.post(versions, json=asked, headers={"Prefer": "wait=30"}), 200)
    return f"{versions}/{job['result']['version_id']}"


def download(api, version, profile, **options):
    response = api.get(f"{version}/export", params={"profile": profile, **options})
    assert response.status_code == 200, response.text
    return response.content


def rows_of(api, version, profile, **options):
    return list(map(json.loads, download(api, version, profile, **options).splitlines()))
