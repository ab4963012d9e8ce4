// Package config reads config.toml. Every error names the file and the line.
package config

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// maxBytes stops a wrong path, such as a device's, from filling memory.
const maxBytes = 4 << 20

// Source says where the configuration is.
type Source struct {
	// Path is absolute.
	Path string
	// Optional lets the file be missing.
	Optional bool
	// Builtin has the commands of the agents that this program adds to the known ones.
	Builtin map[string][]string
}

// File is what a configuration file says.
type File struct {
	// Runtime has a Reload that reads the file again.
	Runtime agentruntime.Config
	// ExitAfter is how long a background server stays once it is idle.
	ExitAfter time.Duration
	Cluster   Cluster
}

// Cluster is how a node takes part in a cluster. Zero means the default.
type Cluster struct {
	Lease, DrainTimeout time.Duration
	// Listen is where the node takes its peers' calls, if that is not the address that they know it by.
	Listen string
	// CA, Cert and Key are PEM files for mutual TLS: all three, or none.
	CA, Cert, Key string
}

// Load reads and checks the whole file.
func (s Source) Load() (File, error) {
	document, err := read(s.Path)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing && !s.Optional {
		return File{}, fault.New(fault.Invalid, "the configuration file %s does not exist; create it, or name another with --config", s.Path)
	}
	if fault.OutOfDescriptors(err) {
		return File{}, fault.NoDescriptors(fault.Limit)
	}
	if err != nil && !missing {
		return File{}, fault.New(fault.Invalid, "the configuration cannot be read: %v", err)
	}
	root, line, err := parse(document)
	if err != nil {
		return File{}, fault.New(fault.Invalid, "%s:%d: this is not valid TOML: %v", s.Path, line, err)
	}
	b := newBuilder(s)
	if b.document(root); b.err != nil {
		return File{}, b.err
	}
	b.Runtime.Reload = func(context.Context) (agentruntime.Config, error) {
		file, err := s.Load()
		return file.Runtime, err
	}
	return b.File, nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	document, err := io.ReadAll(io.LimitReader(charset.Decode(file), maxBytes+1))
	if len(document) > maxBytes {
		return nil, errors.New(path + " is larger than 4 MiB")
	}
	return document, err
}
