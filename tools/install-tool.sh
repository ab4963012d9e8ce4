#!/bin/sh
# Puts a tool into DIR, at the version that tools/go.mod pins.
# Usage, from the project's root: install-tool.sh buf|golangci-lint|apidiff DIR
set -eu

name=$1
mkdir -p "$2"
dir=$(cd "$2" && pwd)
rm -rf "${dir:?}/$name" "$dir/$name.conda"

case $name in
buf) module=github.com/bufbuild/buf ;;
golangci-lint) module=github.com/golangci/golangci-lint/v2 ;;
apidiff) module=golang.org/x/exp ;;
esac

# The two large ones take minutes to compile, and seconds to install from conda-forge.
if [ "$name" != apidiff ] && command -v micromamba >/dev/null; then
	version=$(awk -v module="$module" '$1 == module { print substr($2, 2) }' tools/go.mod)
	if micromamba create -q -y -p "$dir/$name.conda" --override-channels -c conda-forge "$name=$version"; then
		cp "$dir/$name.conda/bin/$name" "$dir/$name"
		rm -rf "$dir/$name.conda"
		exit
	fi
fi
go build -C tools -o "$dir/$name" "$module/cmd/$name"
