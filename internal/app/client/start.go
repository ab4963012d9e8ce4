package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// Ready starts the line that a server prints once it takes calls.
const Ready = "listening on"

// maxLogBytes is the size at which a starting server sets the old log aside.
const maxLogBytes = 8 << 20

// start runs this program as a background server, and waits until it or another one listens.
// The home's lock decides between servers that start at once.
func (l *local) start(ctx context.Context) error {
	report, err := l.spawn(ctx)
	dir := l.Home
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fault.New(fault.Invalid, "the server could not be started: %v", err)
	case strings.HasPrefix(report, Ready):
		return nil
	case report != "":
		return fault.New(fault.Invalid, "%s", report)
	default:
		return fault.New(fault.Internal, "the server exited while starting; see %s", dir.Log())
	}
}

// spawn returns what the new server said: its ready line, or why it gave up.
func (l *local) spawn(ctx context.Context) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	log, err := openLog(l.Home.Log())
	if err != nil {
		return "", err
	}
	defer func() { _ = log.Close() }()
	reports, stdout, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer func() { _ = reports.Close() }()

	server := exec.Command(program, "serve", "--background", "--home", string(l.Home))
	if l.Config != "" {
		server.Args = append(server.Args, "--config", l.Config)
	}
	// The server works in the root folder, so that it keeps no other from being removed or unmounted.
	server.Dir = filepath.VolumeName(program) + string(filepath.Separator)
	server.Stdout, server.Stderr = stdout, log
	detach(server)
	err = server.Start()
	_ = stdout.Close()
	if err != nil {
		return "", err
	}
	go func() { _ = server.Wait() }()

	defer context.AfterFunc(ctx, func() { _ = reports.Close() })()
	lines := bufio.NewReader(reports)
	first, err := lines.ReadString('\n')
	if strings.HasPrefix(first, Ready) || errors.Is(err, io.EOF) {
		return strings.TrimSpace(first), nil
	}
	rest, err := io.ReadAll(lines)
	return strings.TrimSpace(first + string(rest)), err
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(path, path+".old")
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("its log cannot be opened: %w", err)
	}
	return log, nil
}
