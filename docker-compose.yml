# Mosquitto, a sink, three agents and a simulated network. See docs/docker.md.
#
#   sh deploy/compose/new-env.sh                  once: writes .env, with new passwords and tokens
#   docker compose up --build                     one sink on SQLite
#   docker compose --profile postgres up --build  two sinks on one PostgreSQL instead
#   docker compose --profile "*" down             stops either
name: motejury

x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-motejury: &motejury
  <<: *confined
  build: .

x-patience: &patience
  interval: 10s
  timeout: 8s
  retries: 3
  start_period: 60s

x-sink-environment: &sink-environment
  MOTEJURY_READ_TOKEN: ${MOTEJURY_READ_TOKEN:?run sh deploy/compose/new-env.sh}
  MOTEJURY_WRITE_TOKEN: ${MOTEJURY_WRITE_TOKEN:?run sh deploy/compose/new-env.sh}
  MOTEJURY_BROKER_PASSWORD: &sink-password ${SINK_PASSWORD:?run sh deploy/compose/new-env.sh}

x-sink: &sink
  <<: *motejury
  environment: *sink-environment
  depends_on:
    mosquitto: { condition: service_healthy }
  healthcheck:
    <<: *patience
    test: [CMD, python, /opt/compose/health.py, "http://127.0.0.1:8000/healthz"]

x-postgres-sink: &postgres-sink
  <<: *sink
  profiles: [postgres]
  command: >-
    sink --host 0.0.0.0 --port 8000 --broker mqtt://sink@mosquitto:1883
    --db postgresql://motejury@postgres:5432/motejury --share sinks
  environment:
    <<: *sink-environment
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?run sh deploy/compose/new-env.sh}
  depends_on:
    mosquitto: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-agent-config: &agent-config ./deploy/compose/agent.toml:/etc/motejury/agent.toml:ro

# Agents need no sink to start: their outbox holds reports until one acknowledges them.
# Each has a fixed host name, so that a new container resumes its session at the broker.
x-agent: &agent
  <<: *motejury
  command: node --broker mqtt://mosquitto:1883 --state /data --nodes /layout/nodes.csv --config /etc/motejury/agent.toml
  mem_limit: 768M
  depends_on:
    mosquitto: { condition: service_healthy }
    layout: { condition: service_completed_successfully }
  healthcheck:
    <<: *patience
    test: [CMD, test, -e, /data/connected]

services:
  sink:
    <<: *sink
    profiles: [sqlite]
    command: sink --host 0.0.0.0 --port 8000 --broker mqtt://sink@mosquitto:1883 --db /data/motejury.db
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["sink:/data"]

  sink-1:
    <<: *postgres-sink
    ports: ["127.0.0.1:8000:8000"]

  sink-2:
    <<: *postgres-sink
    ports: ["127.0.0.1:8001:8000"]

  postgres:
    <<: *confined
    profiles: [postgres]
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: motejury
      POSTGRES_DB: motejury
      POSTGRES_PASSWORD: *postgres-password
    tmpfs: [/tmp, "/run/postgresql:mode=1777"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, "pg_isready --host 127.0.0.1 --port 5432 --username motejury"]

  gw1:
    <<: *agent
    hostname: gw1
    environment:
      MOTEJURY_NAME: gw1
      MOTEJURY_BROKER_USERNAME: gw1
      MOTEJURY_BROKER_PASSWORD: &gw1-password ${GW1_PASSWORD:?run sh deploy/compose/new-env.sh}
    volumes: ["gw1:/data", "layout:/layout:ro", *agent-config]

  gw2:
    <<: *agent
    hostname: gw2
    environment:
      MOTEJURY_NAME: gw2
      MOTEJURY_BROKER_USERNAME: gw2
      MOTEJURY_BROKER_PASSWORD: &gw2-password ${GW2_PASSWORD:?run sh deploy/compose/new-env.sh}
    volumes: ["gw2:/data", "layout:/layout:ro", *agent-config]

  gw3:
    <<: *agent
    hostname: gw3
    environment:
      MOTEJURY_NAME: gw3
      MOTEJURY_BROKER_USERNAME: gw3
      MOTEJURY_BROKER_PASSWORD: &gw3-password ${GW3_PASSWORD:?run sh deploy/compose/new-env.sh}
    volumes: ["gw3:/data", "layout:/layout:ro", *agent-config]

  # Writes the simulated nodes' positions for the agents, and exits.
  layout:
    <<: *motejury
    restart: "no"
    command: simulate demo --out /layout
    volumes: ["layout:/layout"]

  simulator:
    <<: *motejury
    command: simulate demo --broker mqtt://mosquitto:1883 --speed 60 --history 110 --forever --gateways 3
    environment:
      MOTEJURY_BROKER_USERNAME: simulator
      MOTEJURY_BROKER_PASSWORD: &simulator-password ${SIMULATOR_PASSWORD:?run sh deploy/compose/new-env.sh}
    depends_on:
      gw1: { condition: service_healthy }
      gw2: { condition: service_healthy }
      gw3: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, /opt/compose/health.py, "mqtt://mosquitto:1883", "motejury/v1/readings/+"]

  # It keeps nothing on disk: a report is safe in its agent's outbox until a sink has stored it.
  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: mosquitto
    command: sh /mosquitto/config/start.sh
    environment:
      SINK_PASSWORD: *sink-password
      SIMULATOR_PASSWORD: *simulator-password
      GW1_PASSWORD: *gw1-password
      GW2_PASSWORD: *gw2-password
      GW3_PASSWORD: *gw3-password
    volumes: ["./deploy/compose/mosquitto:/mosquitto/config:ro"]
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, "XDG_CONFIG_HOME=/tmp mosquitto_sub -h 127.0.0.1 -p 1883 -t motejury/v1/status/+ -E"]

volumes:
  sink:
  postgres:
  layout:
  gw1:
  gw2:
  gw3:
