// Package install tests each way to get the runtime: an archive, "go install", and an import.
package install
