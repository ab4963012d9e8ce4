//go:build !linux

package workspace

import "os/exec"

func runTied(cmd *exec.Cmd) error { return cmd.Run() }
