#!/bin/sh
# Fails if the generated code is not what the .proto files give. It changes nothing in the tree.
# Usage, from the project's root: check-generated.sh BUF
set -eu

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
"$1" generate --output "$fresh"

# Listing both sides also finds the code of a .proto file that is gone.
generated() {
	(cd "$1" && find . -name node_modules -prune -o \( -name '*.pb.go' -o -name '*.connect.go' \) -print)
}

status=0
for file in $({ generated . && generated "$fresh"; } | sort -u); do
	if [ ! -e "$fresh/$file" ]; then
		echo "$file has no .proto file: delete it" >&2
		status=1
	elif ! cmp -s "$file" "$fresh/$file"; then
		echo "$file is out of date: run make generate" >&2
		status=1
	fi
done
exit $status
