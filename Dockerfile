# reconverge, for a machine that is not Linux. `make image` builds it, and docs/machines.md runs it.
FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates gcc git iproute2 libc6-dev make python3-venv \
    && rm -rf /var/lib/apt/lists/*
# The operator's checkout is mounted, and belongs to another user.
RUN git config --system --add safe.directory '*'
COPY requirements.lock dist/*.whl /opt/packages/
RUN python3 -m venv /opt/reconverge \
    && /opt/reconverge/bin/pip install --no-cache-dir --require-hashes --requirement /opt/packages/requirements.lock \
    && /opt/reconverge/bin/pip install --no-cache-dir --no-deps /opt/packages/*.whl
ENV PATH=/opt/reconverge/bin:$PATH XDG_CACHE_HOME=/cache GOMODCACHE=/cache/go-modules
WORKDIR /operator
ENTRYPOINT ["reconverge"]
