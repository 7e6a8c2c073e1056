import csv
import io
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ok, refused

FILE = b"anchor,positive\nq1,a1\nq2,a2\n"


def send(api, content=FILE, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return api.post(f"{api.dataset}/imports", content=content, headers=headers)


def test_a_queued_job_can_be_followed_by_its_location(api):
    response = send(api)
    queued = ok(response, 202)
    assert queued["counts"] == dict.fromkeys(
        ["rows", "created", "duplicates", "rejected", "tagged"], 0
    )
    job = api.succeeded(queued)
    assert ok(api.get(response.headers["Location"])) == job
    assert (job["attempts"], job["waiting_for"], job["progress"]["fraction"]) == (1, None, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["finished_at"].endswith("Z")


def test_an_unchanged_job_answers_304(api):
    path = f"/api/v1/jobs/{api.succeeded(send(api))['id']}"
    assert (
        api.get(path, headers={"If-None-Match": api.get(path).headers["ETag"]}).status_code == 304
    )
    assert api.get(path, headers={"If-None-Match": '"other"'}).status_code == 200


def test_the_list_is_newest_first_and_can_be_filtered(api):
    other = api.new_dataset("other")
    jobs = [api.ended(sent) for sent in (send(api), send(api, b""), api.send_file(FILE, other))]
    good, failed, elsewhere = (job["id"] for job in jobs)

    def listed(**filters):
        return [job["id"] for job in api.everything("/api/v1/jobs", limit=2, **filters)]

    assert listed() == listed(project="default", kind="import") == [elsewhere, failed, good]
    assert listed(status="failed") == [failed]
    assert listed(dataset_id=jobs[2]["dataset_id"]) == [elsewhere]
    assert listed(project="none") == listed(kind="audit") == []


def test_a_waiting_client_gets_the_outcome(api):
    assert ok(send(api, Prefer="wait=30"), 200)["counts"]["created"] == 2
    failure = send(api, b"colour,size\n1,2\n", Prefer="wait=30")
    assert failure.status_code == 400
    body = failure.json()
    assert api.job({"id": body.pop("job_id")})["error"] == body


def test_one_idempotency_key_gives_one_job_however_many_race(api):
    assert api.pairs() == []
    with ThreadPoolExecutor(6) as pool:
        sent = pool.map(lambda _: ok(send(api, Idempotency_Key="k"))["id"], range(12))
    assert len(set(sent)) == len(api.everything("/api/v1/jobs")) == 1


def test_an_idempotency_key_refuses_another_request_of_its_owner_only(stack, api):
    ok(send(api, Idempotency_Key="k"))
    conflict = (409, "idempotency_conflict")
    assert refused(send(api, FILE + b"q3,a3\n", Idempotency_Key="k")) == conflict
    tagged = api.post(
        f"{api.dataset}/imports?tag=x", content=FILE, headers={"Idempotency-Key": "k"}
    )
    assert refused(tagged) == conflict
    ok(send(stack.client(), FILE + b"q3,a3\n", Idempotency_Key="k"), 202)


def test_rejects_come_in_pages_or_as_csv_that_runs_no_formula(api):
    job = api.succeeded(send(api, FILE + b"=1+1,\n" * 120))
    assert [reject["line"] for reject in api.rejects(job)] == list(range(4, 124))
    download = api.get(f"/api/v1/jobs/{job['id']}/rejects?format=csv")
    rows = list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
    assert [(row["error"], row["excerpt"]) for row in rows] == [("empty_text", "'=1+1")] * 120


def test_a_job_that_succeeded_is_neither_cancelled_nor_retried(api):
    job = api.succeeded(send(api))
    assert ok(api.post(f"/api/v1/jobs/{job['id']}/cancel")) == job
    assert refused(api.post(f"/api/v1/jobs/{job['id']}/retry")) == (409, "job_not_retryable")
