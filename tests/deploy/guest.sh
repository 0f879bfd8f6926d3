#!/bin/bash
# Runs in the guest of test_guest.py, which has no network. /steps holds the manual's steps.
set -ex
exec > /dev/console 2>&1
trap 'set +x; [ -e /passed ] || journalctl --no-pager -n 40 -u "model-monitor*" -u "p*"' EXIT
cd /clone

eventually() {
    { set +x; } 2> /dev/null
    for _ in $(seq 300); do "$@" && set -x && return; sleep 2; done
    echo "never true: $*"; return 1
}
sql() { runuser -u postgres -- psql -q -v ON_ERROR_STOP=1 -c "$1" 2>&1; }
unit_has() { [ "$(systemctl show model-monitor --value -p "$1")" = "$2" ]; }
exports() { curl -sf http://127.0.0.1:10311/metrics | grep -q "^model_monitor_$1"; }
set_password() {
    sql "ALTER ROLE reader PASSWORD '$1'"
    echo "postgresql://reader:$1@127.0.0.1/postgres" > /etc/model-monitor/secrets/source
}

: A source with one scored order, and one that is overdue
echo '127.0.0.1 localhost' > /etc/hosts
systemctl start dbus postgresql@15-main
eventually sql "SELECT 1"
sql "CREATE TABLE predictions (order_id, predicted_at, predicted_days) AS
       VALUES (1, now() - interval '3d', 2.5), (2, now() - interval '16d', 2),
              (3, now() - interval '30d', 2);
     CREATE TABLE deliveries (order_id, delivered_at, delivery_days) AS
       VALUES (1, now() - interval '2h', 3), (3, now() - interval '28d', 2);
     CREATE ROLE reader LOGIN; GRANT SELECT ON predictions, deliveries TO reader"
set_password first-secret

: It starts, reads its credential and computes
cp /steps/monitor.yaml /etc/model-monitor/
bash -ex /steps/start.sh
unit_has SubState running
eventually exports 'overall_mae{.*window="1d".* 0.5$'
curl -sf http://127.0.0.1:10311/ | grep -q delivery_time
pid=$(systemctl show model-monitor --value -p MainPID)
[ "$(ps -o user:20= -p "$pid")" = model-monitor ]

: Commands share its state, and keep their arguments and exit status
model-monitorctl flags delivery_time --format json | grep '"overdue"'
model-monitorctl flags '${HOME}' > /tmp/output 2>&1 || [ $? = 2 ]
grep -F '${HOME}' /tmp/output

: A reload applies a good configuration, and survives a bad one
printf '    windows: [2d]\ninterval: 10s\n' >> /etc/model-monitor/monitor.yaml
systemctl reload model-monitor
eventually exports 'overall_mae{.*window="2d".* 0.5$'
echo 'misspelt: 1' >> /etc/model-monitor/monitor.yaml
systemctl reload model-monitor
eventually sh -c 'journalctl -u model-monitor | grep -q misspelt'
eventually unit_has SubState running
sed -i /misspelt/d /etc/model-monitor/monitor.yaml
systemctl reload model-monitor

: An outage of the source that outlasts the watchdog restarts nothing
systemctl stop postgresql@15-main
eventually exports 'up{.* 0.0$'
sleep 70
systemctl start postgresql@15-main
eventually exports 'up{.* 1.0$'
unit_has MainPID "$pid"

: The watchdog replaces a frozen process, which reads the rotated credential
set_password second-secret
kill -STOP "$pid"
eventually unit_has NRestarts 1
journalctl -u model-monitor | grep 'Watchdog timeout'
eventually unit_has SubState running
sql "UPDATE deliveries SET delivery_days = 4 WHERE order_id = 1"
eventually exports 'overall_mae{.*window="2d".* 1.5$'

: A newly overdue order makes a ticket, and stopping the monitor pages
systemd-run --unit=pager python3 -uc '
import http.server as http
class Pager(http.BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.end_headers()
http.HTTPServer(("127.0.0.1", 8000), Pager).serve_forever()'
notified() { journalctl -u pager --all | grep -q "$1"; }
bash -ex /steps/install-rules.sh
cp /steps/{prometheus,alertmanager}.yml /etc/prometheus/
systemctl restart prometheus prometheus-alertmanager
sql "INSERT INTO predictions VALUES (4, now() - interval '15d 3h', 2)"
eventually notified '/ticket .*ActualOverdue'
bash -ex /steps/prove.sh
SECONDS=0
eventually notified '/page .*MonitorDown'
echo "paged after $SECONDS seconds"

: It stopped cleanly, having logged no secret
unit_has Result success
[ "$(journalctl -u model-monitor | grep -c -e first-secret -e second-secret)" = 0 ]

: The compiled libraries work in the sandbox
sed -e '/^Type=/s/notify/oneshot/; /^Restart=/d; /^WatchdogSec=/d' \
    -e 's|^ExecStart=.*|ExecStart=/opt/model-monitor/bin/python -X faulthandler /steps/libraries.py|' \
    deploy/systemd/model-monitor.service > /etc/systemd/system/model-monitor-libraries.service
cat > /steps/libraries.py <<'PYTHON'
import duckdb, numpy, pymysql, trino
from sklearn.ensemble import HistGradientBoostingRegressor
HistGradientBoostingRegressor(max_iter=2).fit(numpy.eye(50), range(50))
duckdb.sql("SELECT 1").fetchall()
PYTHON
systemctl start model-monitor-libraries

set +x
touch /passed
echo EVERY STEP PASSED
