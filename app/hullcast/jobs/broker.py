"""Hands tasks to Celery's workers, over Redis.

A message only points to a row of the database, which alone says what is left to do. So a message
that is lost is sent again, and one that comes twice does nothing.
"""

import logging
from collections.abc import Sequence
from threading import Event

from celery import Celery, signals
from kombu.exceptions import OperationalError
from redis import RedisError

from hullcast.core.errors import SetupError
from hullcast.jobs.tasks import run_task
from hullcast.storage.backend import Backend
from hullcast.storage.database import DatabaseError
from hullcast.storage.jobs import JobTask

logger = logging.getLogger(__name__)

_QUEUE = "hullcast-jobs"
_TASK = "hullcast.screen_system"
# Enough to keep workers busy between two feeds, and few enough that a new job soon gets a turn.
_TASKS_PER_FEED = 100
_TIMEOUT_SECONDS = 5


class Broker:
    def __init__(self, url: str) -> None:
        if not url.startswith(("redis://", "rediss://")):
            raise SetupError("HULLCAST_BROKER_URL must look like redis://host:6379/0.")
        if url.startswith("rediss://") and "ssl_cert_reqs=" not in url:
            # Left to itself, Celery would accept any certificate.
            url += ("&" if "?" in url else "?") + "ssl_cert_reqs=required"
        self._app = Celery("hullcast", set_as_current=False)
        self._app.conf.update(
            # Unlike broker_url, these don't yield to another program's CELERY_BROKER_URL.
            broker_read_url=url,
            broker_write_url=url,
            broker_connection_max_retries=None,
            broker_transport_options={
                # The database tracks each task. An acknowledgement that met a restart of Redis
                # would leave the worker waiting for ever.
                "ack_emulation": False,
                "socket_timeout": _TIMEOUT_SECONDS,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
            },
            task_default_queue=_QUEUE,
            task_ignore_result=True,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
        )

    def feed(self, backend: Backend) -> None:
        """Sends unclaimed tasks, once the workers have taken the last ones."""
        tasks = backend.jobs.unclaimed(_TASKS_PER_FEED)
        try:
            self._send_if_idle(tasks)
        except (OperationalError, RedisError, OSError) as error:
            if "maxmemory" in str(error):
                backend.cache.make_room()
                raise SetupError("The broker is out of memory. Jobs wait.") from error
            if "certificate" in str(error):
                detail = "The broker's certificate can't be verified. Add ?ssl_ca_certs=FILE."
                raise SetupError(detail) from error
            raise SetupError(f"The broker is down ({type(error).__name__}). Jobs wait.") from error

    def work(self, backend: Backend) -> None:
        """Runs tasks one at a time, until the process is told to stop."""
        stopping = Event()

        def screen(job_id: str, position: int) -> None:
            try:
                has_run = run_task(backend, JobTask(job_id, position), stopping)
                if not has_run and not backend.jobs.find(job_id):
                    logger.warning("Job %s was deleted, or is in another database.", job_id)
            except DatabaseError as error:
                logger.warning("%s", error)
                stopping.wait(_TIMEOUT_SECONDS)

        self._app.task(screen, name=_TASK, shared=False)
        signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
        # With a receiver here, Celery leaves hullcast's logging as it is.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda **_: logger.info("Waiting for jobs."), weak=False)
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        self._app.Worker(pool="solo", concurrency=1, quiet=True, **alone).start()

    def _send_if_idle(self, tasks: Sequence[JobTask]) -> None:
        with self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            if connection.default_channel.client.llen(_QUEUE) == 0:
                for task in tasks:
                    self._app.send_task(_TASK, tuple(task), connection=connection, retry=False)
