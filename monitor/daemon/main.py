"""Starts the scheduler and the server, and stops them on a signal."""

import logging
import signal
import threading
from datetime import UTC, datetime
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from waitress.server import create_server

from monitor.alerts.service import AlertService
from monitor.analysis.service import AnalysisService
from monitor.config.load import load_settings
from monitor.daemon.board import Board
from monitor.daemon.server import create_app
from monitor.daemon.worker import Worker
from monitor.errors import MonitorError
from monitor.source.database import Database
from monitor.state.store import open_state

log = logging.getLogger(__name__)


def serve(config: Path) -> None:
    """Runs until SIGTERM or SIGINT. Call it from the main thread."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)
    settings, board, stopping = load_settings(config), Board(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    databases = {
        url: Database(url, settings.query_timeout.seconds, settings.max_connections)
        for url in set(map(settings.source_of, settings.models))
    }
    with open_state(settings.state) as state:
        alerts, analysis = AlertService(state), AnalysisService(state)
        workers = [
            Worker(
                name, settings, databases[settings.source_of(name)], state, board, alerts, analysis
            )
            for name in settings.models
        ]
        for worker in workers:
            worker.serve_stored()
        try:
            server = create_server(
                create_app(lambda: settings, board, state), listen=str(settings.listen)
            )
        except (OSError, ValueError) as error:
            raise MonitorError(f"cannot listen on {settings.listen}: {error}") from None
        threading.Thread(target=server.run, daemon=True).start()

        def deliver() -> None:
            led = [worker.name for worker in workers if worker.is_leader]
            board.post_metrics("", "delivery", alerts.deliver(settings, led))

        scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={
                "default": ThreadPoolExecutor(len(workers) + 1),
                "analysis": ThreadPoolExecutor(1),
            },
            job_defaults={"misfire_grace_time": None},
        )
        seconds = settings.interval.seconds
        for worker in workers:
            scheduler.add_job(
                worker.cycle, "interval", seconds=seconds, next_run_time=datetime.now(UTC)
            )
            scheduler.add_job(worker.analyse, "interval", seconds=seconds, executor="analysis")
        scheduler.add_job(deliver, "interval", seconds=min(seconds, 5))
        scheduler.start()
        log.info("serving on http://%s", settings.listen)
        stopping.wait()
        for database in databases.values():
            database.close()
        scheduler.shutdown()
        state.leases.release()
