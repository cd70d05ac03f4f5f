# One image for the sink, the agent and the simulator. The first stage has the C compiler that the detector needs.
FROM python:3.12-bookworm AS build
RUN python -m venv /opt/motejury
ENV PATH=/opt/motejury/bin:$PATH
WORKDIR /source
COPY pyproject.toml setup.py constraints.txt README.md LICENSE ./
COPY motejury motejury
COPY node node
COPY simulator simulator
COPY sink sink
RUN pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.12-slim-bookworm
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home motejury && install -d -o motejury /data /layout
COPY --from=build /opt/motejury /opt/motejury
COPY deploy/compose/health.py /opt/compose/health.py
ENV PATH=/opt/motejury/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["motejury"]
CMD ["--help"]
