package sim

import (
	"fmt"
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

const traceWidth = 200

// trace adds a line: the step, the time, who, and what.
func (s *simulation) trace(who, format string, args ...any) {
	if s.traced != nil && (s.host == nil || !s.host.dead || who == "host") {
		line := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
		fmt.Fprintf(s.traced, "%5d %9v  %-18s %.*s\n", s.steps, s.now.Sub(epoch), who, traceWidth, line)
	}
}

func (s *simulation) traceMessage(to *probe, message any) {
	if s.traced != nil {
		name := to.pid.GetId()
		s.trace(strings.TrimSpace(to.id+" "+to.kind+name[strings.LastIndex(name, "$"):]), "< %s", describe(message))
	}
}

func (s *simulation) traceEvent(session string, e *messages.Event) {
	if s.traced != nil {
		bare := proto.CloneOf(e)
		bare.Time = nil
		s.trace(session+" log", "%v", bare)
	}
}

// describe gives a message's type and those of its fields that are plain, and so the same in every replay.
func describe(message any) string {
	value := reflect.Indirect(reflect.ValueOf(message))
	name := value.Type().Name()
	switch m := message.(type) {
	case *mail.Call:
		return "Call " + describe(m.Request)
	case *mail.Create:
		return fmt.Sprintf("Create{%v %s}", m.Created, m.Source)
	case interface{ GetSession() string }:
		return fmt.Sprintf("%s{%v}", name, m)
	}
	var plain []string
	for field, v := range value.Fields() {
		switch {
		case !field.IsExported() || v.IsZero():
		case v.Kind() == reflect.String || v.Kind() == reflect.Bool || v.CanUint() || v.Type() == reflect.TypeFor[*messages.Failure]():
			plain = append(plain, fmt.Sprintf("%s:%v", field.Name, v))
		}
	}
	return name + "{" + strings.Join(plain, " ") + "}"
}

type outcome struct {
	response any
	failure  *messages.Failure
}

func (o outcome) String() string {
	if o.failure != nil {
		return o.failure.GetMessage()
	}
	if run, ok := o.response.(interface{ GetRun() uint64 }); ok {
		return fmt.Sprint("ok, ", run.GetRun())
	}
	return "ok"
}
