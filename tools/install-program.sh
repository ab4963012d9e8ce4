#!/bin/sh
# Makes sure of a program that the end-to-end tests need, or says how to install it.
# What it finds or installs is linked into DIR/bin, which the Makefile puts on the PATH.
# Usage: install-program.sh node|postgresql|chromium|curl|jq|bwrap|pgbouncer DIR
set -eu

name=$1
mkdir -p "$2/bin"
dir=$(cd "$2" && pwd)

has() { command -v "$1" >/dev/null; }

link() {
	from=$1
	shift
	for program; do
		[ -x "$from/$program" ] && ln -sf "$from/$program" "$dir/bin/" || return 1
	done
}

from_conda() {
	package=$1
	shift
	has micromamba && rm -rf "${dir:?}/$name" &&
		micromamba create -q -y -p "$dir/$name" --override-channels -c conda-forge "$package" &&
		link "$dir/$name/bin" "$@"
}

# This changes the whole system, so only root does it, and nobody is asked for a password.
from_debian() {
	[ "$(id -u)" = 0 ] && has apt-get && apt-get -qq -o DPkg::Lock::Timeout=300 update &&
		DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$1" >/dev/null
}

# Debian keeps the server's programs off the PATH.
debian_postgresql() {
	for bin in /usr/lib/postgresql/*/bin; do
		link "$bin" initdb postgres pg_ctl && return
	done
	return 1
}

missing() {
	echo "$1 is missing and could not be installed: $2" >&2
	exit 1
}

case $name in
node)
	node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || from_conda nodejs=22 node npm npx ||
		missing "Node.js 22 or later" "put it and npm on the PATH, or install micromamba"
	;;
postgresql)
	has initdb || debian_postgresql || { from_debian postgresql && debian_postgresql; } || from_conda postgresql initdb postgres pg_ctl ||
		missing PostgreSQL "put initdb, postgres and pg_ctl on the PATH (on Debian: sudo apt-get install postgresql), or install micromamba"
	;;
bwrap)
	has bwrap || from_debian bubblewrap || from_conda bubblewrap bwrap ||
		missing bubblewrap "put bwrap on the PATH (on Debian: sudo apt-get install bubblewrap), or install micromamba"
	;;
pgbouncer)
	has pgbouncer || link /usr/sbin pgbouncer || { from_debian pgbouncer && link /usr/sbin pgbouncer; } ||
		missing PgBouncer "put pgbouncer on the PATH (on Debian: sudo apt-get install pgbouncer)"
	;;
*)
	has "$name" || from_debian "$name" ||
		missing "$name" "put it on the PATH (on Debian: sudo apt-get install $name)"
	;;
esac
