#!/bin/sh
# Builds an archive for each platform, and SHA256SUMS, in DIR.
# Usage, from the project's root: dist.sh DIR VERSION OS/ARCH...
set -eu

mkdir -p "$1"
dir=$(cd "$1" && pwd)
version=$2
shift 2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for platform; do
	name=agentruntime_${version}_${platform%/*}_${platform#*/}
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/runtime" ./cmd/runtime
	cp -R LICENSE README.md docs "$stage/$name"
	tar -czf "$stage/$name.tar.gz" -C "$stage" "$name"
done

cd "$stage"
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz
else
	shasum -a 256 -- *.tar.gz
fi >SHA256SUMS
mv -- *.tar.gz SHA256SUMS "$dir"
cat "$dir/SHA256SUMS"
