#!/bin/sh
# Turns the passwords in the environment into Mosquitto's hashed file, and starts the broker.
set -eu
umask 077
cat >/tmp/passwords <<END
sink:$SINK_PASSWORD
simulator:$SIMULATOR_PASSWORD
gw1:$GW1_PASSWORD
gw2:$GW2_PASSWORD
gw3:$GW3_PASSWORD
END
mosquitto_passwd -U /tmp/passwords

# The health check reads its options from here, which keeps the password out of the list of processes.
cat >/tmp/mosquitto_sub <<END
-u sink
-P $SINK_PASSWORD
END

# Mosquitto wants its access rules in a file that it owns and nobody else can read.
cat /mosquitto/config/access.acl >/tmp/access.acl
exec mosquitto -c /mosquitto/config/mosquitto.conf
