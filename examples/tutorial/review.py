"""Stands in for a reviewer: prints a review of each unreviewed search, as JSON Lines.

Its answers are the `relevant` lists in questions.jsonl, which are model-labelled.
"""

import json
from collections import defaultdict
from pathlib import Path

from feedline import Client

HERE = Path(__file__).parent
ARTICLES = json.loads((HERE / "articles.json").read_text())


def review(event, relevant):
    ranks = {result.metadata["id"]: result.rank for result in event.results}
    return {
        "judgments": [{"rank": rank, "relevant": name in relevant} for name, rank in ranks.items()],
        "missing_positives": [ARTICLES[name] for name in relevant if name not in ranks],
    }


answers = defaultdict(list)
for line in (HERE / "questions.jsonl").read_text().splitlines():
    asked = json.loads(line)
    answers[asked["question"]].append(asked["relevant"])

with Client() as client:
    for event in client.dataset().events(state="unreviewed"):
        if left := answers[event.query]:
            print(json.dumps({"event_id": event.event_id, "review": review(event, left.pop(0))}))
