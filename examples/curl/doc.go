// Package curl holds session.sh, which drives the network API with curl. Its test has the build tag e2e.
package curl
