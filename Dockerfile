# esqac for scheduled jobs and the service. See docs/scaling.md.
#   docker build -t esqac .
FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY esqac esqac
COPY mappings mappings
COPY templates templates
RUN python -m venv /opt/esqac && /opt/esqac/bin/pip install --no-cache-dir .

FROM python:3.12-slim
RUN useradd --uid 10001 --user-group --create-home esqac
COPY --from=build /opt/esqac /opt/esqac
# Numba must write its compiled loops somewhere, and only /tmp need be writable.
ENV PATH=/opt/esqac/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/esqac
ENTRYPOINT ["esqac"]
CMD ["--help"]
