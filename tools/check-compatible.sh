#!/bin/sh
# Holds the Go API and the protobuf schema to those of the released main.
# Usage, from the project's root: check-compatible.sh TOOLS
set -eu

tools=$(cd "$1" && pwd)
module=$(go list -m)
released=$(git log -1 --format=%H -- RELEASE)
[ "$(git rev-parse --is-shallow-repository)" = false ] || echo "this clone is shallow, so $released may be later than the release" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/released"
git archive "$released" | tar -x -C "$work/released"

# apidiff names each internal package that it leaves out, and exits 0 whatever it finds.
apidiff() {
	"$tools/apidiff" -m "$@" 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
}
(cd "$work/released" && apidiff -w "$work/api" "$module")
apidiff -incompatible "$work/api" "$module" >"$work/breaks"

status=0
"$tools/buf" breaking --against "$work/released" || status=1
# The docs say that the actors are not released, and that the service may gain calls.
if grep -Ev -e '^- \./(actors/|supervision\.)' -e '^- \./messages/messagesconnect\.RuntimeService(Client|Handler)\.[A-Za-z]+: added$' "$work/breaks"; then
	status=1
fi
[ $status = 0 ] || echo "this breaks what was released: keep the old name or field, and add a new one beside it" >&2
exit $status
