package acp

import (
	"cmp"
	"context"
	"runtime/debug"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// ProtocolVersion is the one that the runtime speaks, in either role.
const ProtocolVersion = 1

const module = "github.com/agentruntime/agentruntime"

// capabilities are what an agent said that it can do.
type capabilities struct {
	load, resume, close, list         bool
	delete, directories, systemPrompt bool
	image, embedded                   bool
	http                              bool
}

func (c *conn) initialize(ctx context.Context) error {
	params := object{
		"protocolVersion": ProtocolVersion,
		"clientInfo":      object{"name": "agentruntime", "version": version()},
		"clientCapabilities": object{
			"fs":          object{"readTextFile": false, "writeTextFile": false},
			"terminal":    false,
			"session":     object{"configOptions": object{"boolean": object{}}, "notices": object{}, "compaction": object{}},
			"elicitation": object{"form": object{}},
		},
	}
	err := c.call(ctx, "initialize", params, func(result gjson.Result) error {
		if spoken := result.Get("protocolVersion"); spoken.Int() != ProtocolVersion {
			return fault.New(fault.Protocol, "%s answered with protocol version %s, and the runtime speaks version %d; use a release of the agent that does too",
				c.agent.Name, c.quote(cmp.Or(spoken.Raw, "none")), ProtocolVersion)
		}
		if known := byInfo(result.Get("agentInfo.name").Str, result.Get("agentInfo.version").Str); known != nil {
			c.known = known
		}
		c.logins = readLoginMethods(result.Get("authMethods"))
		c.version = strings.TrimSpace(str(result, "agentInfo.name") + " " + str(result, "agentInfo.version"))
		offered := result.Get("agentCapabilities")
		has := func(path string) bool { value := offered.Get(path); return value.IsObject() || value.Bool() }
		c.can = capabilities{
			load: has("loadSession"), resume: has("sessionCapabilities.resume"), close: has("sessionCapabilities.close"),
			image: has("promptCapabilities.image") && !c.known.dropsImages, embedded: has("promptCapabilities.embeddedContext"),
			http: has("mcpCapabilities.http"), list: has("sessionCapabilities.list"), directories: has("sessionCapabilities.additionalDirectories"),
			delete: has("sessionCapabilities.delete"), systemPrompt: has("sessionCapabilities.systemPrompt"),
		}
		c.greeted = true
		return nil
	})
	if err != nil {
		return err
	}
	if folders := c.spec.AdditionalDirectories; len(folders) > 0 && !c.can.directories {
		c.lack("takes no additional directories, so it was not given %s; name them in your message", strings.Join(folders, ", "))
	}
	c.servers, err = c.mcpServers()
	return err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if dependency.Path == module && dependency.Version != "" {
				return dependency.Version
			}
		}
	}
	return "(devel)"
}
