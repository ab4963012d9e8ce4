package main

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/fileurl"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

// content builds a message from its files and its TEXT argument, if there is one.
func (a *app) content(ctx context.Context, text, files []string) ([]*messages.Content, error) {
	if len(text) == 0 && len(files) == 0 {
		return nil, usageError(`TEXT is missing; give the message, or "-" to read it from stdin`)
	}
	if len(files) == 0 && text[0] != "-" {
		return []*messages.Content{textBlock(text[0])}, nil
	}
	limit, err := a.api.PromptBytes(ctx)
	if err != nil {
		return nil, err
	}
	return interruptible(ctx, func() ([]*messages.Content, error) { return (&input{limit: int64(limit)}).read(a.stdin, text, files) })
}

// interruptible leaves work behind at Ctrl-C, since a read from a pipe or a terminal cannot be cancelled.
func interruptible[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// input reads the parts of a message, and stops as soon as they pass the limit together.
type input struct{ limit, used int64 }

func (in *input) read(stdin io.Reader, text, files []string) ([]*messages.Content, error) {
	var blocks []*messages.Content
	// The text is first, so that a leading /command is still at the start of the message.
	for _, text := range text {
		if text == "-" {
			data, err := in.all("stdin", charset.DecodeLossy(stdin))
			if err != nil {
				return nil, err
			}
			text = string(data)
		}
		if text != "" || len(files) == 0 {
			blocks = append(blocks, textBlock(text))
		}
	}
	for _, path := range files {
		block, err := in.file(path)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func (in *input) all(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, in.limit-in.used+1))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if in.used += int64(len(data)); in.used > in.limit {
		return nil, fmt.Errorf("%s takes the prompt past its limit of %s, and nothing was sent; send less, or tell the agent where to read it",
			name, limits.Size(in.limit))
	}
	return data, nil
}

func (in *input) file(name string) (*messages.Content, error) {
	path, err := home.Abs(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := in.all(name, file)
	if err != nil {
		return nil, err
	}
	// By content and not by name, as a model refuses an image whose stated type is wrong.
	kind, _, _ := mime.ParseMediaType(http.DetectContentType(data))
	switch kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return &messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: kind, Data: data}}}, nil
	}
	return &messages.Content{Block: &messages.Content_File{File: &messages.File{
		Uri: fileurl.Of(path).String(), Name: validText(filepath.Base(path)), MimeType: kind, Data: data,
	}}}, nil
}

func textBlock(text string) *messages.Content {
	return &messages.Content{Block: &messages.Content_Text{Text: validText(text)}}
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
