FROM python:3.11-slim-bookworm AS build
# The usual torch brings several gigabytes of CUDA. For a smaller image, set this to PyTorch's index of CPU wheels.
ARG TORCH_INDEX
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/nextclick/bin:$PATH
# Some dependencies come without a wheel for some platforms.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
RUN python -m venv /opt/nextclick
WORKDIR /source
COPY constraints.txt .
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--no-deps --index-url "$TORCH_INDEX"} torch
COPY . .
RUN pip install --constraint constraints.txt .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/nextclick /opt/nextclick
RUN useradd --uid 10001 --create-home nextclick && install --directory --owner nextclick /data
USER 10001
WORKDIR /data
ENV PATH=/opt/nextclick/bin:$PATH NUMBA_CACHE_DIR=/data/.kernels
CMD ["nextclick", "--help"]
