"""Short cuts for auditing and seeing what was tagged."""

NEAR, FALSE, ECHO = "audit:near_duplicate", "audit:false_negative", "audit:anchor_equals_positive"
RESET = "Open the settings page, choose Security, and follow the link that we send to your inbox."
REFUND = "Refunds reach the original card within ten working days of the parcel's return."


def audit(api, dataset=None):
    return api.succeeded(api.post(f"{dataset or api.dataset}/audits"))


def tagged(api, name):
    """The places, among the dataset's pairs, of those with this tag."""
    tag_id = api.tags()[name]["id"]
    return [place for place, pair in enumerate(api.pairs()) if tag_id in pair["tag_ids"]]


def findings(api, **filters):
    return api.everything(f"{api.dataset}/findings", **filters)
