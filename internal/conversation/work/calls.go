package work

import (
	"cmp"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	// Past mostCalls or mostBytes, the oldest calls are forgotten.
	mostCalls = 1024
	mostBytes = 8 << 20
	// mostUnread is how many updates of one call wait to be parsed.
	mostUnread = 16
)

// Finished reports whether a call's status is its last.
func Finished(call *messages.ToolCall) bool {
	return call.GetStatus() == "completed" || call.GetStatus() == "failed"
}

// Calls follows the tool calls of one execution until they end, in bounded memory.
// It parses nothing until it is asked, or has to make room. The zero value is ready.
type Calls struct {
	// Most is how many calls it follows at once. The default is 1,024.
	Most int

	byID map[string]*Call
	// oldest and newest are the ends of a list of all the calls. Those from unfiled on have only
	// started, and go into byID when a call is next looked for. So a flood of starts needs no map.
	oldest, newest, unfiled *Call
	// asked holds the calls of the open permission requests.
	asked map[uint64]*Call
	// unstarted counts the calls in the list whose start was not seen.
	count, unstarted, open, bytes int
	// full says that it has reached Most with calls that all differed, and has had no room since.
	full bool
}

// Call is all that has been said of one tool call.
type Call struct {
	id           string
	older, newer *Call
	// updates are oldest first. They belong to events, and so are never changed.
	updates []*messages.ToolCall
	first   [1]*messages.ToolCall
	bytes   int
	// started says that its start was seen, and not just a change or a request.
	started, open, filed bool
}

// Note takes any event, and returns the call that it is about, or nil. A call that ends is
// returned for the last time. A refused request ends its call, as an agent may say no more of it.
func (c *Calls) Note(event *messages.Event) *Call {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall:
		return c.add(c.start(p.ToolCall), p.ToolCall, true)
	case *messages.Event_ToolCallUpdate:
		return c.add(c.find(p.ToolCallUpdate.GetId()), p.ToolCallUpdate, p.ToolCallUpdate.GetStatus() != "")
	case *messages.Event_PermissionRequested:
		asked, call := p.PermissionRequested.GetToolCall(), &Call{}
		// A child's ids are its own agent's, and may be the same as this one's.
		if asked.GetId() == "" || p.PermissionRequested.GetChild() != nil {
			call.updates = []*messages.ToolCall{asked}
		} else {
			call = c.add(c.find(asked.GetId()), asked, false)
		}
		if c.asked == nil || len(c.asked) >= mostCalls {
			c.asked = map[uint64]*Call{}
		}
		c.asked[p.PermissionRequested.GetId()] = call
		return call
	case *messages.Event_PermissionResolved:
		call := c.asked[p.PermissionResolved.GetId()]
		delete(c.asked, p.PermissionResolved.GetId())
		if call != nil && p.PermissionResolved.GetOutcome() != messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED {
			c.setOpen(call, false)
		}
		return call
	}
	return nil
}

// Open reports whether any call has started and not ended.
func (c *Calls) Open() bool { return c.open > 0 }

// End is for when the execution has ended. It forgets all calls, and returns
// those that the agent started and never ended, oldest first, with the status "failed".
func (c *Calls) End() (ended []*messages.ToolCall) {
	c.file()
	for call := range c.oldestFirst() {
		if call.started || call.open {
			ended = append(ended, Merge(call.Merged(), &messages.ToolCall{Status: "failed"}))
		}
	}
	*c = Calls{Most: c.Most}
	return ended
}

// Request returns the call to store in a permission request: see [Complete].
func (c *Calls) Request(asked *messages.ToolCall) *messages.ToolCall {
	c.file()
	if call := c.byID[asked.GetId()]; call != nil && asked.GetId() != "" {
		return Complete(asked, call.Merged())
	}
	return asked
}

// Complete returns a request's call with what it lacks and known has. What the request's own JSON
// says is not repeated, so read the result through [Typed].
func Complete(asked, known *messages.ToolCall) *messages.ToolCall {
	lacking := shorten(Merge(known, nil))
	lacking.Output, lacking.OutputOmitted, lacking.OutputContinues = "", 0, false
	if lacking.GetMcpTool() != "" {
		asked = overlay(&messages.ToolCall{McpServer: lacking.GetMcpServer(), McpTool: lacking.GetMcpTool()}, asked)
	}
	for field := range Typed(asked).ProtoReflect().Range {
		lacking.ProtoReflect().Clear(field)
	}
	proto.Merge(lacking, asked)
	return lacking
}

// Latest returns what a request asks for as its call now stands, typed in full. The call may be nil.
// Whoever answers must see what would run, so the agent's later word wins over the request's.
func (c *Call) Latest(request *messages.PermissionRequested) *messages.ToolCall {
	asked := request.GetToolCall()
	if asked.GetId() == "" || request.GetChild() != nil {
		return Merge(nil, asked)
	}
	known := c.Merged()
	return Merge(Complete(asked, known), known)
}

// Underway reports whether the call has begun. It is false for an agent's last word on one that has ended.
func (c *Call) Underway() bool { return c.started || c.open }

// Merged returns the call as it stands, typed and with no JSON. A long output or diff is
// shortened as in [Events]. It returns nil for nil, and its result must not be changed.
func (c *Call) Merged() *messages.ToolCall {
	if c == nil {
		return nil
	}
	merged := &messages.ToolCall{Id: c.id}
	for _, update := range c.updates {
		merged = Merge(merged, update)
	}
	merged = shorten(merged)
	c.first[0] = merged
	c.updates = c.first[:]
	return merged
}

// start returns a new call, or the one of which a change or a request came first.
func (c *Calls) start(said *messages.ToolCall) *Call {
	if c.unstarted > 0 || Finished(said) {
		if call := c.find(said.GetId()); call.started {
			// Agents use an id again.
			c.forget(call)
		} else {
			call.started = true
			c.unstarted--
			return call
		}
	}
	call := c.push(said.GetId())
	call.started, c.unfiled = true, cmp.Or(c.unfiled, call)
	return call
}

func (c *Calls) find(id string) *Call {
	c.file()
	call := c.byID[id]
	if call == nil {
		call = c.push(id)
		c.byID[id], call.filed = call, true
		c.unstarted++
	}
	return call
}

// file puts the latest calls into byID. Each takes the place of any earlier one with its id.
func (c *Calls) file() {
	if c.byID == nil {
		c.byID = map[string]*Call{}
	}
	for ; c.unfiled != nil; c.unfiled = c.unfiled.newer {
		if earlier := c.byID[c.unfiled.id]; earlier != nil {
			c.forget(earlier)
		}
		c.byID[c.unfiled.id], c.unfiled.filed = c.unfiled, true
	}
}

func (c *Calls) push(id string) *Call {
	most := cmp.Or(c.Most, mostCalls)
	if c.count >= most && !c.full {
		// Starts that repeat an id are one call.
		c.file()
	}
	if c.full = c.count >= most; c.full {
		c.forget(c.oldest)
	}
	call := &Call{id: id, older: c.newest}
	if c.newest == nil {
		c.oldest = call
	} else {
		c.newest.newer = call
	}
	call.updates, c.newest = call.first[:0], call
	c.count++
	return call
}

func (c *Calls) add(call *Call, update *messages.ToolCall, opens bool) *Call {
	call.updates = append(call.updates, update)
	if Finished(update) {
		c.forget(call)
		return call
	}
	c.setOpen(call, call.open || opens)
	c.resize(call, call.bytes+Size(update))
	if len(call.updates) > mostUnread {
		c.compact(call)
	}
	if c.bytes > mostBytes {
		c.makeRoom(call)
	}
	return call
}

func (c *Calls) compact(call *Call) {
	merged := call.Merged()
	if size := Size(merged); size > mostBytes {
		// Two more copies of it would cost more than they could free.
		c.resize(call, size)
		return
	}
	// The copy through bytes lets go of the JSON that the texts are parts of.
	data, _ := proto.Marshal(merged)
	if own := new(messages.ToolCall); proto.Unmarshal(data, own) == nil {
		call.updates[0] = own
	}
	c.resize(call, len(data))
}

// makeRoom parses the calls, and if that is not enough keeps no more of the oldest than that they are
// open. Their kind goes too: a call that has lost its command must not pass for a harmless read.
func (c *Calls) makeRoom(spared *Call) {
	for call := range c.oldestFirst() {
		c.compact(call)
	}
	for call := range c.oldestFirst() {
		if call != spared && c.bytes > mostBytes/2 {
			call.updates[0] = &messages.ToolCall{Title: Summary(call.updates[0])}
			c.resize(call, 0)
		}
	}
}

func (c *Calls) oldestFirst() iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for call := c.oldest; call != nil && yield(call); {
			call = call.newer
		}
	}
}

func (c *Calls) forget(call *Call) {
	c.setOpen(call, false)
	c.resize(call, 0)
	if c.count--; !call.started {
		c.unstarted--
	}
	if call.filed {
		delete(c.byID, call.id)
	} else if c.unfiled == call {
		c.unfiled = call.newer
	}
	if call.older == nil {
		c.oldest = call.newer
	} else {
		call.older.newer = call.newer
	}
	if call.newer == nil {
		c.newest = call.older
	} else {
		call.newer.older = call.older
	}
	call.older, call.newer = nil, nil
}

func (c *Calls) resize(call *Call, bytes int) {
	c.bytes, call.bytes = c.bytes+bytes-call.bytes, bytes
}

func (c *Calls) setOpen(call *Call, open bool) {
	switch {
	case open && !call.open:
		c.open++
	case !open && call.open:
		c.open--
	}
	call.open = open
}

// Size is about what a call holds in memory.
func Size(call *messages.ToolCall) int {
	bytes := len(call.GetId()) + len(call.GetTitle()) + len(call.GetJson()) + len(call.GetCommand()) +
		len(call.GetOutput()) + len(call.GetPlan()) + len(call.GetInput()) + len(call.GetReason()) + len(call.GetDirectory())
	for _, path := range call.GetPaths() {
		bytes += len(path)
	}
	for _, step := range call.GetSteps() {
		bytes += len(step.GetText())
	}
	for _, diff := range call.GetDiffs() {
		bytes += len(diff.GetOldText()) + len(diff.GetNewText())
	}
	return bytes
}
