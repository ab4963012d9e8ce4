#!/bin/sh
# Runs each fuzz target in turn, as go test takes only one at a time.
# Usage, from the project's root: fuzz.sh DURATION
set -eu

grep -r --include='*_test.go' --exclude-dir=node_modules -o '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ target; do
	echo "$target"
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 2s "$(dirname "$file")"
done
