package agentruntime

import (
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/fileurl"
	"github.com/agentruntime/agentruntime/messages"
)

// Input is a block of a prompt, or an option for it.
type Input struct {
	apply func(*messages.PromptRequest)
	// err says why it could not be made.
	err error
}

// Text is a block of text. Invalid UTF-8 becomes U+FFFD.
func Text(text string) Input {
	return block(&messages.Content{Block: &messages.Content_Text{Text: strings.ToValidUTF8(text, "\uFFFD")}})
}

// Image is a picture, such as one of type "image/png".
func Image(mimeType string, data []byte) Input {
	return block(&messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: mimeType, Data: data}}})
}

// File is the file at a path, which may be relative to the host's working folder.
// With nil data the agent gets only a link to it.
func File(path string, data []byte) Input {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	file := &messages.File{Uri: fileurl.Of(path).String(), Name: strings.ToValidUTF8(filepath.Base(path), "\uFFFD"), Data: data}
	return block(&messages.Content{Block: &messages.Content_File{File: file}})
}

// Key makes a prompt safe to repeat: the same key and content give the same run.
func Key(key string) Input {
	return Input{apply: func(r *messages.PromptRequest) { r.Key = key }}
}

// Timeout stops the run, queued or not, once d has passed.
func Timeout(d time.Duration) Input {
	return Input{apply: func(r *messages.PromptRequest) { r.Timeout = durationpb.New(d) }}
}

func block(content *messages.Content) Input {
	return Input{apply: func(r *messages.PromptRequest) { r.Content = append(r.Content, content) }}
}

func promptRequest(session string, inputs []Input) (*messages.PromptRequest, error) {
	request := &messages.PromptRequest{Session: session}
	for _, input := range inputs {
		if input.err != nil {
			return nil, input.err
		}
		if input.apply != nil {
			input.apply(request)
		}
	}
	return request, nil
}
