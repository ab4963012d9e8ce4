#!/bin/sh
# Holds the Go API and the protobuf schema to those of the commit written in RELEASE.
# Usage, from the project's root: check-compatible.sh TOOLS
set -eu

tools=$(cd "$1" && pwd)
module=$(go list -m)
released=$(cat RELEASE)
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
	echo "RELEASE names the commit $released, which this clone lacks; get it with git fetch (--unshallow for a shallow clone)" >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/released"
git archive "$released" | tar -x -C "$work/released"

# Cluster is an alias of an opaque internal type, whose path no user can write. apidiff knows a type
# by its path, so a release from before that package moved gets the same move.
if [ -d "$work/released/internal/node" ]; then
	mkdir -p "$work/released/internal/core"
	mv "$work/released/internal/node" "$work/released/internal/core/node"
	find "$work/released" -name '*.go' -exec sed -i.old "s|\"$module/internal/node\"|\"$module/internal/core/node\"|" {} +
fi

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
