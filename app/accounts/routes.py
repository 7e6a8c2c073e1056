from app.accounts import service
from app.accounts.schemas import KeyIn, KeyOut, NewKey
from app.accounts.service import Caller
from app.db.engine import Database
from app.http.pagination import Page, PageQuery
from app.http.routing import WRITERS, Router

router = Router("keys")

KEYS = "/api/v1/keys"
KEY = f"{KEYS}/<id:key_id>"


@router.get(KEYS, scopes=WRITERS)
def list_keys(db: Database, caller: Caller, query: PageQuery) -> Page[KeyOut]:
    """List the owner's keys, revoked ones too, newest first."""
    with db.read() as session:
        found, cursor = service.page_of_keys(session, caller.owner_id, query)
        return Page[KeyOut].model_validate({"data": found, "next_cursor": cursor})


@router.post(KEYS, statuses=[201])
def create_key(db: Database, caller: Caller, body: KeyIn) -> NewKey:
    """Make a key. Only this answer shows it."""
    with db.write() as session:
        return service.issue_key(session, caller.owner_id, body)


@router.delete(KEY)
def revoke_key(db: Database, caller: Caller, key_id: int) -> None:
    """Revoke a key, and end its console sessions. What it wrote stays."""
    with db.write() as session:
        service.revoke_key(session, str(service.get_key(session, caller.owner_id, key_id).id))
