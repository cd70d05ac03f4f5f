#!/bin/sh
# Writes .env for docker-compose.yml, with new random passwords and tokens. Run it in the project's folder.
set -eu
if [ -e .env ]; then
    echo ".env exists and is left as it is: PostgreSQL's volume needs the password that it was made with." >&2
    exit 1
fi
umask 077
{
    echo "COMPOSE_PROFILES=sqlite"
    for name in MOTEJURY_READ_TOKEN MOTEJURY_WRITE_TOKEN SINK_PASSWORD SIMULATOR_PASSWORD POSTGRES_PASSWORD \
        GW1_PASSWORD GW2_PASSWORD GW3_PASSWORD; do
        echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
    done
} >.env
echo "Wrote .env. Sign in to the dashboard with the MOTEJURY_WRITE_TOKEN in it."
