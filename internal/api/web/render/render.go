// Package render turns Markdown and diffs into data, from which the page builds elements.
//
// It works only on what a request brings, and reads no session. So the page gets every text
// through the API, and under the API's rules.
package render

import (
	"encoding/json"
	"errors"
	"net/http"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const requestBytes = 8 << 20

// source is Markdown, a patch or edits.
type source struct {
	Markdown string `json:"markdown"`
	// Whole spells out the addresses, titles and definitions of links, for a text that the user must judge.
	Whole bool `json:"whole"`
	// Patch is as the API's Diff gives it, and Edits are a tool call's diffs.
	Patch []byte `json:"patch"`
	Edits []struct {
		Path         string `json:"path"`
		OldText      string `json:"oldText"`
		NewText      string `json:"newText"`
		LinesOmitted uint64 `json:"linesOmitted,string"`
	} `json:"edits"`
}

type result struct {
	Blocks []node `json:"blocks,omitempty"`
	Files  []file `json:"files,omitempty"`
	// Problem says why this source has no result. The others in its request are not affected.
	Problem string `json:"problem,omitempty"`
}

// Handler takes a JSON list of sources, and answers with a result for each.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	var sources []source
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, requestBytes)).Decode(&sources); err != nil {
		failure := fault.New(fault.Invalid, "the request is not a list of texts to show: %v", err)
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			failure = fault.New(fault.Limit, "it is too large for the page, which takes %d MiB; use the command line", requestBytes>>20)
		}
		_ = connect.NewErrorWriter().Write(w, r, rpc.Error(failure))
		return
	}
	results := make([]result, len(sources))
	for i, source := range sources {
		if r.Context().Err() != nil {
			return
		}
		if err := results[i].fill(source); err != nil {
			results[i] = result{Problem: err.Error()}
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(results)
}

func (r *result) fill(s source) (err error) {
	if s.Markdown != "" {
		r.Blocks, err = markdown(s.Markdown, s.Whole)
	} else if len(s.Patch) > 0 {
		r.Files, err = patch(s.Patch)
	}
	for _, e := range s.Edits {
		r.Files = append(r.Files, edit(&messages.Diff{Path: e.Path, OldText: e.OldText, NewText: e.NewText, LinesOmitted: e.LinesOmitted}))
	}
	return err
}
