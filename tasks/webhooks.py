"""Sends due deliveries. It has a process of its own, so no receiver holds a job's slot.

Importing this module also makes a worker record an event for each bulk job that it ends.
"""

import asyncio
import math
import signal
import time
from collections import Counter

import structlog

from app.core.runtime import Runtime
from app.core.settings import Settings
from app.webhooks import outbox, sending
from app.webhooks.outbox import Claim, Outcome
from tasks.registry import runs_beside_workers

LOOK_SECONDS = 0.25
# A command's private server stops as soon as its job ends, which is just when an event is due.
LAST_CALL_SECONDS = 1

log = structlog.get_logger()


@runs_beside_workers("webhooks")
def keep_delivering(settings: Settings) -> None:
    asyncio.run(Dispatcher(Runtime(settings)).run())


class Dispatcher:
    """Any number of them may run. Told to stop, one sends what is due and waits for the answers."""

    def __init__(self, runtime: Runtime) -> None:
        self._db, self._settings = runtime.db, runtime.settings
        self._under_way: dict[asyncio.Task[None], int] = {}  # to the webhook's id
        self._woken = asyncio.Event()
        self._stop_at = math.inf

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop)
        timer = asyncio.get_running_loop().call_later
        while True:
            self._woken.clear()
            is_stopping = self._stop_at < math.inf
            await self._start_due()
            if is_stopping and (not self._under_way or time.monotonic() > self._stop_at):
                break
            next_look = timer(LOOK_SECONDS, self._woken.set)
            await self._woken.wait()
            next_look.cancel()
        await asyncio.gather(*self._under_way)

    def _stop(self) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + LAST_CALL_SECONDS)
        self._woken.set()

    async def _start_due(self) -> None:
        lease = self._settings.webhook_timeout_seconds + self._settings.lease_seconds
        busy = Counter(self._under_way.values())
        try:
            claims = await asyncio.to_thread(outbox.claim, self._db, busy, lease)
        except Exception as error:
            log.warning("webhooks cannot reach the database", cause=str(error))
            await asyncio.sleep(1)
            return
        for claim in claims:
            task = asyncio.create_task(self._deliver(claim))
            self._under_way[task] = claim.webhook.id
            task.add_done_callback(self._make_room)

    def _make_room(self, task: asyncio.Task[None]) -> None:
        del self._under_way[task]
        self._woken.set()

    async def _deliver(self, claim: Claim) -> None:
        delivery = claim.delivery
        own_log = log.bind(
            webhook_id=delivery.webhook_id, message_id=delivery.message_id, attempt=delivery.attempt
        )
        try:
            outcome = await sending.send(claim, self._settings)
        except Exception as error:  # only its type is told, since its text may quote the URL
            outcome = Outcome(None, f"The worker met {type(error).__name__} while sending.")
        if outcome.error:
            own_log.warning("webhook failed", status=outcome.response_status, cause=outcome.error)
        else:
            own_log.info("webhook delivered", status=outcome.response_status)
        try:
            await asyncio.to_thread(self._record, claim, outcome)
        except Exception as error:
            own_log.warning("delivery not recorded; it will be sent again", cause=str(error))

    def _record(self, claim: Claim, outcome: Outcome) -> None:
        with self._db.write() as session:
            outbox.finish(session, claim.delivery, outcome)
