package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// summaryBytes is how much of its message a run's summary has.
	summaryBytes = 200
	// scanBytes is read at a time by what may stop at any event.
	scanBytes = 64 << 10
)

func (e *Reader) listRuns(ctx context.Context, request *messages.ListRunsRequest) (proto.Message, error) {
	info, err := e.Find(ctx, request.GetSession())
	if err != nil {
		return nil, err
	}
	page := &runPage{session: info, size: pageSize(request.GetPageSize()), pending: map[uint64]*messages.RunSummary{}}
	from := uint64(1)
	switch token := request.GetPageToken(); {
	case request.GetKey() != "":
		if from, err = e.Store.Keyed(ctx, info.GetId(), request.GetKey()); err != nil || from == 0 {
			return &messages.ListRunsResponse{}, e.StoreError(ctx, err, info.GetName())
		}
		// The prompt may be newer than the entry that was read before it.
		if page.session, err = e.Find(ctx, info.GetId()); err != nil {
			return nil, err
		}
		page.size, page.only = 1, true
	case token != "":
		if from, err = strconv.ParseUint(token, 10, 63); err != nil || from == 0 || from > info.GetLastSeq() {
			return nil, fault.New(fault.Invalid, "the page token is not from this session's runs; start again with none")
		}
	}
	err = e.scan(ctx, page.session, from-1, page.note)
	return &page.response, e.StoreError(ctx, err, info.GetName())
}

// scan gives a log's events after one, as far as an entry of the index has it, while more are wanted.
func (e *Reader) scan(ctx context.Context, info *messages.SessionInfo, after uint64, note func(*messages.Event) (more bool)) error {
	for after < info.GetLastSeq() {
		events, err := e.Store.Read(ctx, info.GetId(), store.Range{After: after, Through: info.GetLastSeq(), Bytes: scanBytes})
		if err != nil || len(events) == 0 {
			return err
		}
		for _, stored := range events {
			if after = stored.GetSeq(); !note(stored) {
				return nil
			}
		}
	}
	return nil
}

// runPage gathers a page of runs. It needs only the stretch of the log in which they happen.
type runPage struct {
	session  *messages.SessionInfo
	size     int
	response messages.ListRunsResponse
	// only says that no page follows.
	only bool
	// pending are the page's runs whose end lies ahead, and stopped is one whose files may.
	pending map[uint64]*messages.RunSummary
	stopped *messages.RunSummary
}

func (p *runPage) note(e *messages.Event) (more bool) {
	switch run := p.pending[e.GetRun()]; {
	case queuesRun(e):
		p.add(e)
	case e.GetRunEnded() != nil && run != nil:
		delete(p.pending, run.GetId())
		if noteEnd(run, e); filesFollow(p.session, run) {
			p.stopped = run
		}
	case p.stopped != nil && noteFiles(p.stopped, e):
		p.stopped = nil
	}
	return len(p.pending) > 0 || p.stopped != nil || !p.only && p.response.GetNextPageToken() == ""
}

func (p *runPage) add(e *messages.Event) {
	if len(p.response.Runs) == p.size {
		if !p.only && p.response.GetNextPageToken() == "" {
			p.response.NextPageToken = strconv.FormatUint(e.GetSeq(), 10)
		}
		return
	}
	run, open := summaryOf(e), p.session.GetRuns()
	p.response.Runs = append(p.response.Runs, run)
	if i := slices.IndexFunc(open, func(r *messages.RunInfo) bool { return r.GetId() == run.GetId() }); i >= 0 {
		run.Status = open[i].GetStatus()
	} else {
		p.pending[run.GetId()] = run
	}
}

func queuesRun(e *messages.Event) bool { return e.GetUserMessage() != nil && e.GetRun() == e.GetSeq() }

func summaryOf(first *messages.Event) *messages.RunSummary {
	message := first.GetUserMessage()
	return &messages.RunSummary{
		Id: first.GetRun(), Key: message.GetKey(), CreateTime: first.GetTime(),
		Message: strings.Clone(work.Head(transcript.UserText(message), summaryBytes)),
	}
}

func noteEnd(run *messages.RunSummary, last *messages.Event) {
	// Other subscribers share the event.
	ended := proto.CloneOf(last.GetRunEnded())
	run.Status, run.Cause, run.Spend, run.Files, run.EndTime = ended.GetStatus(), ended.GetCause(), ended.GetSpend(), ended.GetFiles(), last.GetTime()
}

// filesFollow reports whether a run has ended without its files, which the next checkpoint may then list.
func filesFollow(session *messages.SessionInfo, run *messages.RunSummary) bool {
	return session.GetWorkspace().GetCheckpoints() && run.GetFiles() == nil && run.GetStatus() != messages.RunStatus_RUN_STATUS_CANCELLED
}

// noteFiles takes the events after such a run's end, and reports whether its files are settled.
func noteFiles(run *messages.RunSummary, e *messages.Event) bool {
	taken := e.GetCheckpointTaken()
	if taken.GetAfterRun() == run.GetId() {
		run.Files = taken.GetFiles()
	}
	return taken != nil || e.GetPromptSent() != nil
}
