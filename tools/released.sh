#!/bin/sh
# Holds the Go API and the protobuf schema to those that were released, which tools/released has.
# Usage, from the project's root: released.sh check|write TOOLS
set -eu

tools=$2
released=tools/released
module=$(go list -m)
now=$(mktemp -d)
trap 'rm -rf "$now"' EXIT

"$tools/buf" build --exclude-imports --exclude-source-info -o "$now/proto.binpb"
"$tools/apidiff" -m -w "$now/go.zip" "$module" 2>"$now/log" || { cat "$now/log" >&2 && exit 1; }

if [ "$1" = write ]; then
	mkdir -p "$released"
	cp "$now/proto.binpb" "$now/go.zip" "$released"
	exit
fi

status=0
"$tools/buf" breaking "$now/proto.binpb" --against "$released/proto.binpb" || status=1
# apidiff exits 0 whatever it finds.
"$tools/apidiff" -m -incompatible "$released/go.zip" "$now/go.zip" >"$now/breaks" 2>"$now/log" || { cat "$now/log" >&2 && exit 1; }
# The docs say that the actors are not released, and that the service may gain calls.
if grep -Ev -e '^- \./(actors/|supervision\.)' -e '^- \./messages/messagesconnect\.RuntimeService(Client|Handler)\.[A-Za-z]+: added$' "$now/breaks"; then
	status=1
fi
[ $status = 0 ] || echo "this breaks what was released: keep the old name or field, and add a new one beside it" >&2
exit $status
