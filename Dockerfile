FROM python:3.12-slim AS build

# For example: --build-arg EXTRAS=postgresql
ARG EXTRAS=htcondor,postgresql
COPY . /src
RUN python -m venv /opt/caraway \
    && /opt/caraway/bin/pip install --no-cache-dir "/src[${EXTRAS}]"

FROM python:3.12-slim

RUN useradd --uid 10001 --user-group --create-home caraway \
    && install -d -m 0700 -o caraway -g caraway /data
COPY --from=build /opt/caraway /opt/caraway

# Listening on every interface needs --password-file or --public: see CMD.
ENV PATH=/opt/caraway/bin:$PATH \
    CARAWAY_DATA=/data \
    CARAWAY_HOST=0.0.0.0 \
    CARAWAY_PORT=8050
USER 10001
WORKDIR /home/caraway
VOLUME /data
EXPOSE 8050

HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', os.environ['CARAWAY_PORT'], timeout=8); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]

ENTRYPOINT ["caraway"]
CMD ["serve", "--public"]
