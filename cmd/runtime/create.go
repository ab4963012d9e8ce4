package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

// lookAgain is the pause between two questions about a session that the server may not know yet.
const lookAgain = 50 * time.Millisecond

// create returns only when the creation is settled. It writes nothing, so several may be under way.
func (a *app) create(ctx context.Context, request *messages.CreateSessionRequest) (*messages.SessionInfo, error) {
	cwd, err := workingFolder(request.GetCwd())
	if err != nil {
		return nil, err
	}
	request.Cwd, request.Env = cwd, home.AgentEnv()
	call, settled := a.seeThrough(ctx, request.GetName())
	defer settled()
	response, err := a.api.CreateSession(call, request)
	return response.GetSession(), err
}

func workingFolder(given string) (string, error) {
	cwd, err := home.Abs(given)
	if err != nil {
		return "", fmt.Errorf("the working folder cannot be found: %w; name one with --cwd", err)
	}
	return cwd, nil
}

func (a *app) createWithProgress(ctx context.Context, request *messages.CreateSessionRequest) (*messages.SessionInfo, error) {
	defer a.followCreation(ctx, request.GetName(), "starting "+cmp.Or(request.GetAgent(), request.GetProfile()))()
	return a.create(ctx, request)
}

// seeThrough returns the context for a call that creates a session. Ctrl-C does not end it, but stops the creation.
func (a *app) seeThrough(interrupt context.Context, name string) (call context.Context, settled func()) {
	call, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	began := time.Now()
	release := context.AfterFunc(interrupt, func() {
		for again := true; again; again = pause(call) {
			if id := a.findNew(call, name, began); id != "" {
				_, _ = a.api.Running().Stop(call, &messages.StopRequest{Session: id})
			}
		}
	})
	return call, func() {
		release()
		cancel()
	}
}

// followCreation shows what is being done, and the steps of a checkout or a set-up. It has the console until end returns.
func (a *app) followCreation(ctx context.Context, name, doing string) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	began, done := time.Now(), make(chan struct{})
	a.Progress(doing)
	go func() {
		defer close(done)
		id := ""
		for id == "" && pause(ctx) {
			id = a.findNew(ctx, name, began)
		}
		if id == "" {
			return
		}
		// The creation's own answer says what went wrong, if anything did.
		for events := range watch(ctx, a.api.Running(), &messages.WatchRequest{Session: id, Follow: true}) {
			for _, event := range events {
				if step := event.GetWorkspaceProgressed(); step != nil {
					a.showPreparation(step.GetText())
				} else if event.GetWorkspaceReady() != nil {
					a.Progress(doing)
				} else if a.showWaitForSlot(event) {
					_ = a.Flush()
					a.Progress(doing)
				}
			}
		}
	}()
	return func() {
		cancel()
		<-done
		a.EndProgress()
	}
}

// findNew returns the id of the session that is being created, or nothing. An older one may have that name.
func (a *app) findNew(ctx context.Context, name string, began time.Time) string {
	found, _ := a.api.Running().GetSession(ctx, &messages.GetSessionRequest{Session: name})
	session := found.GetSession()
	ours := !session.GetCreateTime().AsTime().Before(began.Truncate(time.Millisecond))
	if a.api.Remote() { // Its clock may differ, so a session's age cannot be told.
		ours = session.GetExecution().GetNumber() <= 1 && session.GetNativeId() == "" && len(session.GetRuns()) == 0
	}
	if !ours {
		return ""
	}
	return session.GetId()
}

// pause reports whether the context has outlasted it.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(lookAgain):
		return true
	}
}

// notCreated words the failure of a creation that Ctrl-C has stopped.
func notCreated(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &exitError{status: exitInterrupted, message: "interrupted before the session was created"}
	}
	return err
}
