// Package faults holds the built server to its promises through kills, floods, full disks and long use.
// Its tests need Linux and the build tag e2e.
package faults
