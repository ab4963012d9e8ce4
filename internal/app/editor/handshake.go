package editor

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
)

// Login is the way into the agent that new sessions get.
type Login interface {
	// Methods returns none if the agent cannot be asked. Creating a session then gives the cause.
	Methods(ctx context.Context) []acp.LoginMethod
	LogIn(ctx context.Context, method string) error
}

// abilities are the optional parts of the protocol that the editor advertised.
type abilities struct{ notices, compaction, booleans, forms bool }

func (s *server) can() (can abilities) {
	s.locked(func() { can = s.abilities })
	return can
}

func (s *server) initialize(ctx context.Context, c *call) (object, error) {
	has := func(path string) bool { return c.params.Get("clientCapabilities." + path).IsObject() }
	s.locked(func() {
		s.abilities = abilities{
			notices: has("session.notices"), compaction: has("session.compaction"),
			booleans: has("session.configOptions.boolean"), forms: has("elicitation.form"),
		}
	})
	sessions := object{"list": object{}, "resume": object{}, "close": object{}, "delete": object{}}
	if s.Env != nil {
		sessions["additionalDirectories"] = object{}
	}
	return object{
		"protocolVersion": acp.ProtocolVersion,
		"agentInfo":       object{"name": "agentruntime", "version": s.Version},
		"authMethods":     s.loginMethods(ctx),
		"agentCapabilities": object{
			"loadSession":         true,
			"promptCapabilities":  object{"image": true, "embeddedContext": true},
			"mcpCapabilities":     object{"http": s.Env != nil},
			"sessionCapabilities": sessions,
		},
	}, nil
}

// loginMethods leaves out those for a terminal: the editor would run this program for them, and not the agent's.
func (s *server) loginMethods(ctx context.Context) []object {
	methods := []object{}
	if s.Login == nil {
		return methods
	}
	for _, method := range s.Login.Methods(ctx) {
		if !method.Terminal {
			methods = append(methods, named("id", method.ID, method.Name, method.Description))
		}
	}
	return methods
}

func (s *server) authenticate(ctx context.Context, c *call) (object, error) {
	method, err := c.text("methodId")
	if err != nil {
		return nil, err
	}
	if s.Login == nil {
		return nil, refusal(invalidParams, "the agent runs on a remote server; log in to it there")
	}
	return object{}, s.Login.LogIn(ctx, method)
}
