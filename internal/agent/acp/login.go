package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// LoginMethod is a way to log in that an agent offers in its handshake.
type LoginMethod struct {
	ID, Name, Description string
	// Terminal says that a person must run the agent's program for it, so it cannot be called.
	Terminal bool
}

func readLoginMethods(list gjson.Result) (methods []LoginMethod) {
	for _, item := range list.Array() {
		if id := str(item, "id"); id != "" {
			methods = append(methods, LoginMethod{ID: id, Name: str(item, "name"), Description: str(item, "description"), Terminal: item.Get("type").Str == "terminal"})
		}
	}
	return methods
}

// loginAdvice ends the message of a failure for want of a login.
func (c *conn) loginAdvice() string {
	advice := "to log in, " + c.known.login
	if len(c.logins) == 0 {
		return advice
	}
	names := make([]string, len(c.logins))
	for i, method := range c.logins {
		names[i] = strings.TrimSuffix(fmt.Sprintf("%s (%s)", method.ID, method.Name), " ()")
	}
	// They are made of words such as "openai", which may be the value of a variable too, and are no secret.
	return "its login methods are: " + clip(redactor(nil).clean(strings.Join(names, ", ")), shownBytes) + "\n" + advice
}

// callLoggedIn is call for a request that opens a session. If an unknown agent wants a login and has only
// one method, that is tried. A known agent's methods need a person, or write to its home.
func (c *conn) callLoggedIn(ctx context.Context, method string, params object, handle func(gjson.Result) error) error {
	refusal := c.call(ctx, method, params, handle)
	if !errors.Is(refusal, fault.LoginNeeded) || c.known != unknownAgent || len(c.logins) != 1 || c.logins[0].Terminal {
		return refusal
	}
	// The method may wait for a browser that nobody sees. The start must have time left to say so.
	limit := c.agent.Limits.StartTimeout / 3
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := c.authenticate(bounded, c.logins[0].ID)
	switch {
	case err == nil:
		return c.call(ctx, method, params, handle)
	case ctx.Err() != nil:
		return err
	case bounded.Err() != nil:
		err = fmt.Errorf("it did not finish within %v", limit)
	}
	return c.loginFailed(err)
}

func (c *conn) authenticate(ctx context.Context, method string) error {
	return c.call(ctx, "authenticate", object{"methodId": method}, nil)
}

func (c *conn) loginFailed(cause error) error {
	if errors.Is(cause, fault.LoginNeeded) || errors.Is(cause, fault.Workspace) {
		return cause
	}
	return fault.New(fault.LoginNeeded, "%s needs you to log in, and the runtime could not do it for you: %v\n%s", c.agent.Name, cause, c.loginAdvice())
}

// LoginMethods starts the agent in a folder, and returns its ways to log in.
func (a Agent) LoginMethods(ctx context.Context, dir string) ([]LoginMethod, error) {
	c, err := a.launch(ctx, driver.Spec{Cwd: dir}, deafHost())
	if err != nil {
		return nil, err
	}
	c.abandon(ctx)
	return c.logins, nil
}

// LogIn starts the agent in a folder, and calls the method that a person chose. The agent keeps the login
// in its home. A key is never kept there: it is only checked to be set, and each start uses it.
func (a Agent) LogIn(ctx context.Context, dir, method string) error {
	c, err := a.launch(ctx, driver.Spec{Cwd: dir}, deafHost())
	if err != nil {
		return err
	}
	defer func() { _ = c.Close(ctx) }()
	if !slices.ContainsFunc(c.logins, func(m LoginMethod) bool { return m.ID == method && !m.Terminal }) {
		return fault.New(fault.Invalid, "%s has no login method %q that can be called\n%s", c.agent.Name, method, c.loginAdvice())
	}
	switch variables := c.known.keyLogin.variablesOf(method); {
	case c.known.checkedKeys[method] != "" && environ.Get(a.Env, c.known.checkedKeys[method]) == "":
		return fault.New(fault.LoginNeeded, "%s has no key to log in with; set %s", c.agent.Name, c.known.checkedKeys[method])
	case c.known.checkedKeys[method] != "":
	case len(variables) == 0:
		return c.authenticate(ctx, method)
	case c.known.keyLogin.method(a.Env) == "":
		return fault.New(fault.LoginNeeded, "%s has no key to log in with; set %s", c.agent.Name, strings.Join(variables, " or "))
	}
	return nil
}
