# Build from the checkout's root: docker build -f deploy/Dockerfile -t unletter .
ARG BASE=python:3.14-slim-bookworm
FROM ${BASE}

# KubeRay's probes need wget.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      ca-certificates g++ wget \
      fonts-arphic-ukai fonts-bebas-neue fonts-comic-neue fonts-dancingscript fonts-dejavu-core \
      fonts-ebgaramond fonts-lato fonts-liberation2 fonts-lobster fonts-mplus fonts-noto-cjk \
      fonts-noto-core fonts-open-sans fonts-roboto-unhinted fonts-urw-base35 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 unletter \
 && install -d -m 1777 /secrets/ray /secrets/grafana \
 && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/opt/models PYTHONUNBUFFERED=1

# The default torch runs on a GPU too. PIP_ARGS can name another, such as a small CPU build.
ARG PIP_ARGS=
COPY LICENSE README.md pyproject.toml /opt/source/
COPY src /opt/source/src
COPY services /opt/source/services
RUN pip install --no-cache-dir '/opt/source[train,video]' ${PIP_ARGS}

# Models are fetched now, so that running containers need no network.
# DETECTOR=builtin goes without PaddleOCR's.
ARG PRESET=default
ARG DETECTOR=
COPY deploy/fetch_models.py deploy/service.sh deploy/train.toml /opt/deploy/
RUN python /opt/deploy/fetch_models.py /opt/deploy/train.toml "${PRESET}" ${DETECTOR}
ENV HF_HUB_OFFLINE=1

USER 1000
WORKDIR /home/unletter
CMD ["unletter", "--help"]
