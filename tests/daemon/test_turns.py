import threading
from contextlib import ExitStack

from monitor.daemon import turns
from monitor.daemon.turns import CYCLES_AT_ONCE, Pulse, Turns
from monitor.source.database import Usage


def test_a_cycle_waits_for_a_turn_until_the_running_ones_stall(monkeypatch):
    def wait_for_a_turn():
        with gate.take(Pulse(Usage())):
            admitted.set()

    monkeypatch.setattr(turns, "STALL_SECONDS", 600)
    gate, admitted = Turns(), threading.Event()
    with ExitStack() as running:
        for _ in range(CYCLES_AT_ONCE):
            running.enter_context(gate.take(Pulse(Usage())))
        threading.Thread(target=wait_for_a_turn, daemon=True).start()
        assert not admitted.wait(0.3)
        monkeypatch.setattr(turns, "STALL_SECONDS", 0.1)
        assert admitted.wait(60)
