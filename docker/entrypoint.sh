#!/usr/bin/env bash
# Runs PostgreSQL on a Ginja mount, and ends when either does. The arguments go to the server.
set -euo pipefail

programs=(/usr/lib/postgresql/*/bin)
# The server has no business with the passphrase or the store's keys.
as_postgres=(setpriv --reuid postgres --regid postgres --init-groups
    env -i "PATH=${programs[-1]}:$PATH" "PGDATA=$PGDATA" "LANG=$LANG" "TZ=${TZ:-UTC}")
ginja='' server=''

# Ginja drains once the server has left the directory. Its exit code says the most, if it failed.
finish() {
    local status=$? own=0
    trap '' TERM INT
    [[ -z $server ]] || kill -INT "$server" 2>/dev/null || true
    [[ -z $server ]] || wait "$server" || status=$?
    [[ -z $ginja ]] || kill -TERM "$ginja" 2>/dev/null || true
    [[ -z $ginja ]] || wait "$ginja" || own=$?
    exit $((own == 0 ? status : own))
}
trap finish EXIT
trap 'exit 0' TERM INT

create_cluster() {
    local password=/run/postgresql/first-password
    if [[ -z ${POSTGRES_PASSWORD:-} ]]; then
        echo "entrypoint.sh: set POSTGRES_PASSWORD, for the superuser of the new cluster" >&2
        exit 2
    fi
    install -m 400 -o postgres /dev/stdin "$password" <<<"$POSTGRES_PASSWORD"
    "${as_postgres[@]}" initdb --data-checksums --auth-local peer --auth-host scram-sha-256 \
        --pwfile "$password" --no-instructions
    rm "$password"
    echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
}

exec {output}< <(exec ginja mount --auto "$PGDATA")
ginja=$!
read -r -u "$output" ready
echo "$ready"

[[ -e $PGDATA/PG_VERSION ]] || create_cluster
"${as_postgres[@]}" postgres -c 'listen_addresses=*' "$@" &
server=$!
while kill -0 "$ginja" 2>/dev/null && kill -0 "$server" 2>/dev/null; do
    sleep 1 &
    wait $!
done
