package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// keyLogin describes an agent that uses a key only after "authenticate", and would then save it in its home.
// There it would replace a login, serve the home's next user and outlive its rotation.
type keyLogin struct {
	// keys are in the order of preference.
	keys []loginKey
	// inMemory are the arguments that keep credentials in memory. With them, a saved login is not seen.
	inMemory []string
	// engineVariable is set if the arguments are for a program that the adapter starts. It names that
	// program, and the adapter runs it if it is given engineVerb.
	engineVariable, engineVerb string
}

// loginKey is a variable that holds a key, and the method that reads it.
type loginKey struct{ variable, method string }

// method returns the method for a key that is set, or "".
func (k *keyLogin) method(env []string) string {
	if k != nil {
		for _, key := range k.keys {
			if strings.TrimSpace(environ.Get(env, key.variable)) != "" {
				return key.method
			}
		}
	}
	return ""
}

func (k *keyLogin) variablesOf(method string) (variables []string) {
	if k != nil {
		for _, key := range k.keys {
			if key.method == method {
				variables = append(variables, key.variable)
			}
		}
	}
	return variables
}

// needsKey reports whether a key is set, and the agent has no other login.
func (c *conn) needsKey(ctx context.Context) bool {
	// Of the requests that need a login, this one changes nothing.
	return c.known.keyLogin.method(c.agent.Env) != "" && c.can.list &&
		errors.Is(c.call(ctx, "session/list", object{"cwd": c.spec.Cwd}, nil), fault.LoginNeeded)
}

// startWithKey starts the agent of an ended connection again, logged in for the life of the process.
func (c *conn) startWithKey(ctx context.Context) (*conn, error) {
	k, agent := c.known.keyLogin, c.agent
	adapter, err := c.adapter()
	if err != nil {
		return nil, err
	}
	if k.engineVariable == "" {
		agent.Command = slices.Concat(agent.Command, k.inMemory)
	} else if agent.shim, agent.Env, err = k.writeShim(adapter, agent.Env); err != nil {
		return nil, err
	}
	again, err := agent.launch(ctx, c.spec, c.host)
	if err != nil {
		agent.shim.remove()
		return nil, err
	}
	if err = agent.shim.check(); err == nil {
		err = again.authenticate(ctx, k.method(agent.Env))
	}
	if err != nil {
		again.abandon(ctx)
		return nil, err
	}
	return again, nil
}

// adapter returns the agent's own program. Only a command that names it is trusted to pass arguments on.
func (c *conn) adapter() (string, error) {
	program := c.known.command[0]
	for _, word := range slices.Backward(c.agent.Command) {
		name, _, _ := strings.Cut(filepath.Base(word), "@")
		if programName(name) != program || word != c.agent.Command[0] && strings.ContainsAny(word, " ;") {
			continue
		}
		if found, err := process.Find(word, c.agent.Env, c.spec.Cwd); err == nil {
			return found, nil
		}
		// It is a package, whose runner puts the program on PATH.
		return program, nil
	}
	return "", fmt.Errorf("its command does not name %s, so the key could not be kept out of its home", program)
}

// engineShim is the folder of a script that stands in for an adapter's engine, to add arguments. It may be empty.
type engineShim string

// The adapter hands the key over. In the engine's environment it would reach a snapshot of the shell,
// as the adapter's own settings undo the argument against those.
const shimScript = `#!/bin/sh
: >"$0.ran"
unset %s
%s=$AGENTRUNTIME_ENGINE exec "$AGENTRUNTIME_ADAPTER" %s "$@" %s
`

func (k *keyLogin) writeShim(adapter string, env []string) (engineShim, []string, error) {
	if runtime.GOOS == "windows" {
		return "", nil, errors.New("on Windows the key cannot be kept out of its home")
	}
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(temp, "agentruntime-login-")
	if err != nil {
		return "", nil, err
	}
	shim := engineShim(dir)
	script := fmt.Sprintf(shimScript, strings.Join(k.variablesOf(k.method(env)), " "), k.engineVariable, k.engineVerb, strings.Join(k.inMemory, " "))
	if err := os.WriteFile(shim.path(), []byte(script), 0o700); err != nil { //nolint:gosec // It is a program.
		shim.remove()
		return "", nil, err
	}
	return shim, environ.With(env, map[string]string{
		k.engineVariable: shim.path(), "AGENTRUNTIME_ENGINE": environ.Get(env, k.engineVariable), "AGENTRUNTIME_ADAPTER": adapter,
	}), nil
}

func (s engineShim) path() string { return filepath.Join(string(s), "engine") }

// check fails if the adapter went round the script, as it does behind a wrapper that clears the environment.
func (s engineShim) check() error {
	if _, err := os.Stat(s.path() + ".ran"); s != "" && err != nil {
		return errors.New("its command does not pass the environment on, so the key could not be kept out of its home")
	}
	return nil
}

func (s engineShim) remove() {
	if s != "" {
		_ = os.RemoveAll(string(s))
	}
}
