// Package verb is the one table of the API's calls: who serves each, and whether it may be sent twice.
package verb

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Place is who serves a verb.
type Place int

// The places.
const (
	// Server verbs are streams, or are about a server and not its runtime.
	Server Place = iota
	// Store verbs only read, so any node serves them.
	Store
	// Cluster verbs are about the nodes.
	Cluster
	// Anywhere verbs make a session, on a node that can host it.
	Anywhere
	// Here verbs need the agent's own files, so the node that is called serves them.
	Here
	// Owner verbs go to their session's actor.
	Owner
)

// Verb is one call of the API.
type Verb struct {
	Place Place
	// Repeat says that a call whose answer was lost may be sent again. With Pin, that holds only once
	// the session is named by its id, since the name may have passed to another.
	Repeat, Pin bool
	// Agentless says that it needs neither the agent nor the folder, so a node that lacks them can serve it.
	Agentless bool
	// Response names the message that answers it.
	Response protoreflect.FullName
}

var table = map[protoreflect.Name]Verb{
	"CreateSession": {Place: Anywhere},
	"GetSession":    {Place: Owner, Repeat: true, Agentless: true},
	"ListSessions":  {Place: Store, Repeat: true},
	"WatchSessions": {Place: Server},
	"Search":        {Place: Store, Repeat: true},
	"Rename":        {Place: Owner, Agentless: true},
	"DeleteSession": {Place: Owner, Repeat: true, Pin: true, Agentless: true},
	// Whoever may repeat a prompt gives it a key first.
	"Prompt": {Place: Owner, Repeat: true},
	"Stop":   {Place: Owner, Repeat: true, Pin: true, Agentless: true},
	"Steer":  {Place: Owner},
	"Permit": {Place: Owner},
	"Answer": {Place: Owner},

	"Set":    {Place: Owner},
	"Reset":  {Place: Owner},
	"Park":   {Place: Owner},
	"Switch": {Place: Owner},
	"Fork":   {Place: Owner},
	"Diff":   {Place: Owner, Repeat: true},
	"Rewind": {Place: Owner},

	"ListConversations": {Place: Here, Repeat: true},

	"ReloadSkills": {Place: Owner},
	"ListSkills":   {Place: Owner, Repeat: true},
	"History":      {Place: Store, Repeat: true},

	"ListRuns":  {Place: Store, Repeat: true},
	"Wait":      {Place: Server},
	"Watch":     {Place: Server},
	"Export":    {Place: Server},
	"Import":    {Place: Server},
	"Backup":    {Place: Server},
	"ListNodes": {Place: Cluster, Repeat: true},
	"GetServer": {Place: Server, Repeat: true},
	"Shutdown":  {Place: Server},
}

var byRequest = sync.OnceValue(func() map[protoreflect.FullName]Verb {
	verbs, methods := map[protoreflect.FullName]Verb{}, Methods()
	for name, v := range table {
		method := methods.ByName(name)
		v.Response = method.Output().FullName()
		verbs[method.Input().FullName()] = v
	}
	// A parent's call to its child is the one request that is not the API's.
	verbs[proto.MessageName(&state.TendRequest{})] = Verb{Place: Owner, Repeat: true, Response: proto.MessageName(&state.TendResponse{})}
	return verbs
})

// Methods returns the calls of the service.
func Methods() protoreflect.MethodDescriptors {
	return messages.File_agentruntime_v1_service_proto.Services().Get(0).Methods()
}

// Of returns the verb of a request. Any other message gets the zero Verb, which no runtime serves.
func Of(request proto.Message) Verb {
	v := byRequest()[proto.MessageName(request)]
	if stop, ok := request.(*messages.StopRequest); ok && (stop.GetRun() == 0 || stop.GetAll()) {
		// A stop of anything but one named run might hit a later one.
		v.Repeat = false
	}
	if create, ok := request.(*messages.CreateSessionRequest); ok && create.GetAdopt() != "" {
		v.Place = Here
	}
	if tend, ok := request.(*state.TendRequest); ok && tend.GetLeaving() != "" {
		// It is part of a delete.
		v.Agentless = true
	}
	if keyed, ok := request.(interface{ GetKey() string }); ok && keyed.GetKey() != "" {
		v.Repeat = true
	}
	return v
}
