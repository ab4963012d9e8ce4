// Package process runs a program in a process group of its own, and sees to it
// that the whole group ends: on request, when its leader dies, and when the host does.
// On Linux it also finds the strays: the descendants that have left the group.
package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// A launcher may exit while the program that it started is still saving.
	linger   = 250 * time.Millisecond
	termWait = 1500 * time.Millisecond
	// SIGKILL cannot end a process that is stuck in the kernel, so even this wait has a bound.
	killWait = 2 * time.Second
	// Nothing announces that a group is empty.
	pollEvery = 5 * time.Millisecond
)

// Config says what to run.
type Config struct {
	Command []string
	// Env is the whole environment. Its PATH finds the program.
	Env []string
	Dir string
	// Reaper ends the group if the host dies. It may be nil.
	Reaper *Reaper
	// Session is whose strays the program's are, for [Reaper.EndStrays].
	Session string
}

// Process is a running program and all that it starts.
type Process struct {
	cmd    *exec.Cmd
	group  *group
	stdin  *os.File
	stdout *output
	stderr *tail
	term   sync.Once
	exited chan struct{}
	done   chan struct{}
}

// Start runs the program. After a success, the caller must call [Process.Stop] and then [Process.Release].
func Start(config Config) (*Process, error) {
	if err := CheckFolder(config.Dir); err != nil {
		return nil, err
	}
	program, err := Find(config.Command[0], config.Env, config.Dir)
	if err != nil {
		return nil, err
	}
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	defer closeAll(inRead, outWrite, errWrite)

	cmd := command(program, config.Command[1:], config.Env)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = config.Dir, inRead, outWrite, errWrite
	var started *group
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		started, err = startGroup(cmd, inWrite, config.Reaper, config.Session)
	}
	if err != nil {
		closeAll(inWrite, outRead, errRead)
		return nil, err
	}
	p := &Process{
		cmd: cmd, group: started, stdin: inWrite,
		stdout: &output{file: outRead}, stderr: follow(&output{file: errRead}),
		exited: make(chan struct{}), done: make(chan struct{}),
	}
	go p.watch()
	return p, nil
}

// Stdin fails its writes, also a blocked one, once the process is stopped or has exited.
func (p *Process) Stdin() io.Writer { return p.stdin }

// Stdout ends after the leader's last output, whoever else still holds the pipe.
func (p *Process) Stdout() io.Reader { return p.stdout }

// Exited is closed when the leader has exited.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Exit is how a leader ended.
type Exit struct {
	// Status reads like "exit status 3" or "signal: killed".
	Status string
	// Code is -1 after a signal.
	Code int
	// Stderr is the end of what the group wrote there.
	Stderr string
}

// Exit may be called once [Process.Exited] is closed.
func (p *Process) Exit() Exit {
	return Exit{Status: p.cmd.ProcessState.String(), Code: p.cmd.ProcessState.ExitCode(), Stderr: p.stderr.text()}
}

// Stop closes stdin, gives the leader the grace to exit, and ends the group by SIGTERM and then
// SIGKILL. A context that is done cuts straight to SIGKILL. Stop returns once the group is gone.
func (p *Process) Stop(ctx context.Context, grace time.Duration) {
	closeAll(p.stdin)
	select {
	case <-p.exited:
		p.await(ctx, min(grace, linger))
	case <-time.After(grace):
	case <-ctx.Done():
	}
	p.end(ctx)
	select {
	case <-p.done:
	case <-time.After(killWait):
	}
}

// Release closes stdout, whether or not all of it was read.
func (p *Process) Release() { closeAll(p.stdout.file) }

func (p *Process) watch() {
	defer close(p.done)
	awaitExit(p.cmd.Process.Pid)
	_ = p.cmd.Wait() // The outcome is in ProcessState.
	closeAll(p.stdin)
	p.stdout.finish()
	p.stderr.from.finish()
	close(p.exited)

	p.await(context.Background(), linger)
	p.end(context.Background())
	p.group.release()
	<-p.stderr.done
	closeAll(p.stderr.from.file)
}

func (p *Process) end(ctx context.Context) {
	if ctx.Err() == nil {
		// Many programs take a second SIGTERM as an order to give up saving.
		p.term.Do(p.group.terminate)
		p.await(ctx, termWait)
	}
	p.group.kill()
	p.await(context.WithoutCancel(ctx), killWait)
}

// await waits, for a while, until the group is gone.
func (p *Process) await(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-p.exited:
	case <-ctx.Done():
		return
	}
	for pause := pollEvery; p.group.alive(); pause = min(2*pause, 10*pollEvery) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to flush, and may be closed already.
	}
}
