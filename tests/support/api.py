"""An HTTP client with the short cuts that most tests need."""

from functools import cached_property

import httpx

from tests.support.servers import eventually


def ok(response, *statuses):
    """The JSON of an answer that has one of these statuses, or else any of success."""
    fits = response.status_code in statuses if statuses else response.is_success
    assert fits, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def refused(response):
    """The status and the code of an error."""
    assert response.is_error, f"{response.status_code} {response.text}"
    return response.status_code, response.json()["error"]


class Api(httpx.Client):
    def __init__(self, url, owner, key):
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)
        self.owner, self.key = owner, key
        self.project = f"/api/v1/projects/{owner}/default"

    @cached_property
    def dataset(self):
        """The path of the default dataset of `project`, which is made on first use."""
        project = ok(self.post("/api/v1/projects", json={"slug": "default"}))
        return f"{self.project}/datasets/{project['default_dataset_id']}"

    def new_dataset(self, name):
        datasets = self.dataset.rpartition("/")[0]
        return f"{datasets}/{ok(self.post(datasets, json={'name': name}))['id']}"

    def everything(self, path, **params):
        """A list's entries, from all of its pages."""
        entries, cursor = [], {}
        while True:
            page = ok(self.get(path, params={"limit": 100, **params, **cursor}))
            entries += page["data"]
            if page["next_cursor"] is None:
                return entries
            cursor = {"cursor": page["next_cursor"]}

    def job(self, job):
        return ok(self.get(f"/api/v1/jobs/{job['id']}"))

    def ended(self, job, seconds=120):
        """The job once it has ended, given the job or the answer that queued it."""
        job = ok(job) if isinstance(job, httpx.Response) else job

        def finished():
            found = ok(self.get(f"/api/v1/jobs/{job['id']}", headers={"Prefer": "wait=5"}))
            return found["finished_at"] and found

        return eventually(finished, seconds)

    def succeeded(self, job, seconds=120):
        job = self.ended(job, seconds)
        assert job["status"] == "succeeded", job
        return job

    def rejects(self, job):
        return self.everything(f"/api/v1/jobs/{job['id']}/rejects")

    def send_file(self, content, dataset=None, **options):
        """The answer to an import."""
        return self.post(f"{dataset or self.dataset}/imports", content=content, params=options)

    def pairs(self, dataset=None, **filters):
        return self.everything(f"{dataset or self.dataset}/examples", **filters)

    def tags(self, dataset=None):
        """By name."""
        return {tag["name"]: tag for tag in ok(self.get(f"{dataset or self.dataset}/tags"))["data"]}
