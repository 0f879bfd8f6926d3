import sqlite3
from contextlib import closing

from monitor.alerts.structure import Memory
from monitor.state.alerts import AlertStore
from monitor.state.migrate import revisions
from monitor.state.store import scratch_state
from tests.daemon.states import ACCEPTANCE, ACKNOWLEDGEMENT, BASELINE, EPISODE, FOLDER

with scratch_state() as state, (FOLDER / f"{revisions()[-1]}.sql").open("x") as file:
    state.baselines.save("m", "", BASELINE)
    alerts = AlertStore(state.database, "m")
    alerts.save([EPISODE], Memory(), {}, sends=False)
    alerts.acknowledge([ACKNOWLEDGEMENT])
    alerts.accept([ACCEPTANCE])
    with closing(sqlite3.connect(state.database.file)) as connection:
        file.writelines(f"{statement}\n" for statement in connection.iterdump())
