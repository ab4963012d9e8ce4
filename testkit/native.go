package testkit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

var tag = regexp.MustCompile(`#[a-z]+`)

// memory is the part of a native session that outlives a process: the text of each prompt, and what it has spent.
type memory struct {
	cwd   string
	turns []string
	// replies answer the first turns, if those were had in the agent's own program.
	replies []string
	used    uint64
	cost    float64
}

// native is an open native session. The agent's lock guards it.
type native struct {
	id       string
	memory   *memory
	defaults *messages.Catalog
	catalog  *messages.Catalog
}

func defaultCatalog() *messages.Catalog {
	option := func(id string, values ...string) *messages.Option {
		return &messages.Option{Id: id, Current: values[0], Values: values}
	}
	return &messages.Catalog{
		Model:   option("model", "small", "large", "tiny"),
		Mode:    option("mode", "ask", "plan", "auto"),
		Options: []*messages.Option{option("verbose", "off", "on"), option("effort", "low", "high")},
	}
}

// newNative opens a native session at the defaults. The caller holds the lock.
func (a *Agent) newNative(id string, m *memory) *native {
	n := &native{id: id, memory: m, defaults: a.catalog, catalog: proto.CloneOf(a.catalog)}
	n.resetOptions(a.perModel)
	return n
}

func (n *native) resetOptions(perModel map[string][]*messages.Option) {
	options, ok := perModel[n.catalog.GetModel().GetCurrent()]
	if !ok {
		options = n.defaults.GetOptions()
	}
	n.catalog.Options = proto.CloneOf(&messages.Catalog{Options: options}).GetOptions()
}

func (n *native) option(field string) *messages.Option {
	switch field {
	case "model":
		return n.catalog.GetModel()
	case "mode":
		return n.catalog.GetMode()
	}
	for _, option := range n.catalog.GetOptions() {
		if option.GetId() == field {
			return option
		}
	}
	return nil
}

func (n *native) set(field, value string, perModel map[string][]*messages.Option) error {
	option := n.option(field)
	if option == nil || !option.GetUnlistedAllowed() && !slices.Contains(option.GetValues(), value) {
		return fmt.Errorf("invalid params: %s=%s", field, value)
	}
	option.Current = value
	if field == "model" {
		n.resetOptions(perModel)
	}
	return nil
}

func (n *native) reply() string {
	var words []string
	for _, option := range n.catalog.GetOptions() {
		words = append(words, option.GetId()+"="+option.GetCurrent())
	}
	slices.Sort(words)
	for _, field := range []string{"mode", "model"} {
		if option := n.option(field); option != nil {
			words = slices.Insert(words, 0, field+"="+option.GetCurrent())
		}
	}
	tags := tag.FindAllString(strings.Join(n.memory.turns, "\n"), -1)
	slices.Sort(tags)
	return strings.Join(append(words, slices.Compact(tags)...), " ")
}

func (n *native) withdraw(id string) {
	n.catalog.Options = slices.DeleteFunc(n.catalog.Options, func(o *messages.Option) bool { return o.GetId() == id })
}
