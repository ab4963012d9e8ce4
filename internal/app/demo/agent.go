package demo

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// agent belongs to the goroutine that reads its input. A turn uses only its files and its output.
type agent struct {
	dir      string
	sessions map[string]*session

	writing sync.Mutex
	out     *json.Encoder
}

// session is what a process knows of a conversation. As in real agents, the settings are not saved.
type session struct {
	settings map[string]string
	turn     *turn
	servers  []server
	// spent counts the tokens of this process alone, as real agents do.
	spent atomic.Uint64
}

// line is one saved message.
type line struct{ Role, Text string }

type option struct {
	id, category string
	// values begins with the default.
	values []string
}

func catalog() []option {
	return []option{
		{"model", "model", []string{"small", "large"}},
		{"mode", "mode", []string{"ask", "plan", "auto"}},
		{"effort", "thought_level", []string{"low", "high"}},
	}
}

func unknownSession() error { return &rpcError{-32002, "Resource not found"} }

func (a *agent) call(method string, p params) (object, error) {
	switch method {
	case "initialize":
		return object{
			"protocolVersion": 1,
			"agentInfo":       object{"name": Name, "title": "Scripted demo agent", "version": "1"},
			"agentCapabilities": object{
				"loadSession":        true,
				"promptCapabilities": object{"image": true, "embeddedContext": true},
				"mcpCapabilities":    object{"http": true},
			},
		}, nil
	case "session/new":
		id := strings.ToLower(rand.Text())
		return object{"sessionId": id, "configOptions": a.open(id, p.Servers).options()}, nil
	case "session/load":
		return a.load(p.SessionID, p.Servers)
	case "session/set_config_option":
		return a.set(p)
	default:
		return nil, &rpcError{-32601, "Method not found"}
	}
}

func (a *agent) open(id string, servers []server) *session {
	s := &session{settings: map[string]string{}, servers: servers}
	for _, o := range catalog() {
		s.settings[o.id] = o.values[0]
	}
	a.sessions[id] = s
	return s
}

func (a *agent) load(id string, servers []server) (object, error) {
	history, err := a.history(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unknownSession()
	}
	if err != nil {
		return nil, err
	}
	for _, said := range history {
		a.say(id, said)
	}
	return object{"configOptions": a.open(id, servers).options()}, nil
}

func (a *agent) set(p params) (object, error) {
	s := a.sessions[p.SessionID]
	if s == nil {
		return nil, unknownSession()
	}
	value, _ := p.Value.(string)
	if !slices.ContainsFunc(catalog(), func(o option) bool { return o.id == p.ConfigID && slices.Contains(o.values, value) }) {
		return nil, &rpcError{-32602, fmt.Sprintf("Invalid value for %s: %v", p.ConfigID, p.Value)}
	}
	s.settings[p.ConfigID] = value
	return object{"configOptions": s.options()}, nil
}

func (s *session) options() []object {
	var options []object
	for _, o := range catalog() {
		var values []object
		for _, value := range o.values {
			values = append(values, object{"value": value, "name": value})
		}
		options = append(options, object{
			"id": o.id, "name": o.id, "category": o.category, "type": "select", "currentValue": s.settings[o.id], "options": values,
		})
	}
	return options
}

// sessionFile is where a conversation is saved, from its first message on.
func sessionFile(dir, id string) string { return filepath.Join(dir, filepath.Base(id)+".jsonl") }

func (a *agent) history(id string) ([]line, error) {
	file, err := os.Open(sessionFile(a.dir, id))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var history []line
	for decoder := json.NewDecoder(file); ; {
		var said line
		if decoder.Decode(&said) != nil { // the end, or half a line that a kill left
			return history, nil
		}
		history = append(history, said)
	}
}

func (a *agent) save(id string, said line) error {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(sessionFile(a.dir, id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(said), file.Close())
}
