#!/usr/bin/env bash
# Drives a session with curl and jq alone. Start a server first:
#   export AGENTRUNTIME_TOKEN=$(openssl rand -hex 16)
#   runtime serve --listen 127.0.0.1:7000
set -euo pipefail
service=${1:-http://127.0.0.1:7000}/agentruntime.v1.RuntimeService
: "${AGENTRUNTIME_TOKEN:?set it to the token of the server}"

# The token is read from a file, as other users can see a command's arguments.
call() {
  curl --silent --show-error --noproxy '*' --header @<(echo "Authorization: Bearer $AGENTRUNTIME_TOKEN") \
    --header 'Content-Type: application/json' --data "$2" "$service/$1" |
    jq 'if .code then "\(.code): \(.message)\n" | halt_error(1) else . end'
}

call CreateSession "$(jq -n --arg cwd "$PWD" '{name: "by-curl", agent: "demo", cwd: $cwd, config: {model: "large"}}')" |
  jq -r '"created with model \(.session.config.model)"'

# The key makes this safe to repeat.
call Prompt '{"session": "by-curl", "key": "first", "content": [{"text": "Remember MARKER-apple."}]}' >/dev/null

# Watch would stream the run's events, but its frames are binary. A script can ask until no run is left.
while call GetSession '{"session": "by-curl"}' | jq -e .session.runs >/dev/null; do sleep 0.2; done
call History '{"session": "by-curl"}' | jq -r '.items[].text'

call Reset '{"session": "by-curl"}' | jq -r '"reset, and still on model \(.session.config.model)"'
call DeleteSession '{"session": "by-curl"}' >/dev/null
