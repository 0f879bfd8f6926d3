# Build from the repository's root:  docker build -f deploy/docker/Dockerfile -t model-monitor .

# Any glibc image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/model-monitor \
    UV_PYTHON_DOWNLOADS=never \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1
WORKDIR /src

# Further database drivers: "mysql", "trino" or "mysql trino".
ARG EXTRAS=""
# The dependencies have a layer of their own, which a change to the code leaves alone.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --locked --no-dev --no-install-project \
    $(for extra in $EXTRAS; do echo "--extra=$extra"; done)
COPY . .
RUN /opt/uv/bin/uv sync --locked --no-dev --no-editable --inexact

FROM ${BASE}
RUN echo 'model-monitor:x:10311:10311::/var/lib/model-monitor:/usr/sbin/nologin' >> /etc/passwd \
    && echo 'model-monitor:x:10311:' >> /etc/group \
    && install -d -o 10311 -g 10311 /var/lib/model-monitor
COPY --from=build /opt/model-monitor /opt/model-monitor
ENV PATH=/opt/model-monitor/bin:$PATH \
    MODEL_MONITOR_CONFIG=/etc/model-monitor/monitor.yaml \
    PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10311:10311
WORKDIR /var/lib/model-monitor
VOLUME /var/lib/model-monitor
EXPOSE 10311
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 10311); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["model-monitor"]
CMD ["run"]
