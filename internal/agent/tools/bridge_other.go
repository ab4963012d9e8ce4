//go:build !unix

package tools

// A bridge needs a shell and FIFOs, so this platform has none.
type door struct{}

func (*Server) openDoor() (*door, error)                   { return nil, nil }
func (*door) command(string) ([]string, map[string]string) { return nil, nil }
func (*door) close() error                                 { return nil }

func sweep() {}

func (*door) exists() bool { return false }
