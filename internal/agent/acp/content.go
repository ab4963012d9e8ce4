package acp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// forms are the kinds of content, beyond text, that a peer takes.
type forms struct{ image, links, embedded, blobs bool }

// blocks puts a prompt in the richest form that the agent takes, or fails: nothing is left out.
func (c *conn) blocks(content []*messages.Content) ([]object, error) {
	embedded := c.can.embedded && !c.known.dropsEmbedded
	takes := forms{image: c.can.image, links: true, embedded: embedded, blobs: embedded && !c.known.dropsBlobs}
	if c.known.filesHideImages && slices.ContainsFunc(content, isImage) {
		takes = forms{image: c.can.image}
	}
	blocks := make([]object, 0, len(content))
	for _, item := range content {
		block, lack := takes.block(item)
		if block == nil {
			return nil, fault.New(fault.Invalid, "%s %s", c.agent.Name, lack)
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func isImage(content *messages.Content) bool {
	file := content.GetFile()
	return content.GetImage() != nil || len(file.GetData()) > 0 && strings.HasPrefix(file.GetMimeType(), "image/")
}

// block returns nil, and what the peer lacks, if no form will do.
func (f forms) block(content *messages.Content) (block object, lack string) {
	switch image, file := content.GetImage(), content.GetFile(); {
	case image != nil && !f.image:
		return nil, "takes no images; send the message without the image, or switch to an agent that does"
	case image != nil:
		return imageBlock(image.GetMimeType(), image.GetData()), ""
	case file != nil:
		if block = f.fileBlock(file); block == nil {
			lack = fmt.Sprintf("takes no files but text, and %q has no address to link to; save it, and send its path", file.GetName())
		}
		return block, lack
	}
	return textBlock(content.GetText()), ""
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func imageBlock(mimeType string, data []byte) object {
	return object{"type": "image", "mimeType": cmp.Or(mimeType, http.DetectContentType(data)), "data": base64.StdEncoding.EncodeToString(data)}
}

// fileBlock returns nil if the file cannot be given in any form.
func (f forms) fileBlock(file *messages.File) object {
	data, address := file.GetData(), file.GetUri()
	name := cmp.Or(file.GetName(), path.Base(cmp.Or(address, "attachment")))
	described := object{"uri": cmp.Or(address, "attachment:///"+url.PathEscape(name))}
	if file.GetMimeType() != "" {
		described["mimeType"] = file.GetMimeType()
	}
	onlyLink := len(data) == 0 && address != ""
	isText := !onlyLink && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
	switch {
	case isText && f.embedded:
		described["text"] = string(data)
		return object{"type": "resource", "resource": described}
	case isText:
		return textBlock(fmt.Sprintf("The attached file %q:\n\n%s", cmp.Or(address, name), data))
	case !onlyLink && f.image && strings.HasPrefix(file.GetMimeType(), "image/"):
		return imageBlock(file.GetMimeType(), data)
	case !onlyLink && f.blobs:
		described["blob"] = data
		return object{"type": "resource", "resource": described}
	case address != "" && !f.links:
		return textBlock(fmt.Sprintf("The attached file %q is not included here. Read it if you need it.", address))
	case address != "":
		described["type"], described["name"] = "resource_link", name
		return described
	}
	return nil
}

// readContent reads a block of an agent's that is not text. It returns nil for one that it cannot.
func readContent(block gjson.Result) *messages.Content {
	file := &messages.File{Uri: str(block, "uri"), Name: str(block, "name"), MimeType: str(block, "mimeType")}
	ok := false
	switch block.Get("type").Str {
	case "image":
		if data, ok := decodeBytes(block.Get("data")); ok {
			return &messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: file.MimeType, Data: data}}}
		}
	case "audio":
		file.Data, ok = decodeBytes(block.Get("data"))
	case "resource_link":
		ok = file.Uri != ""
	case "resource":
		resource := block.Get("resource")
		file.Uri, file.MimeType = str(resource, "uri"), str(resource, "mimeType")
		if text, blob := fields(resource, "text", "blob"); text.Type == gjson.String {
			file.Data, ok = []byte(text.Str), true
		} else {
			file.Data, ok = decodeBytes(blob)
		}
	}
	if !ok {
		return nil
	}
	return &messages.Content{Block: &messages.Content_File{File: file}}
}

func decodeBytes(value gjson.Result) ([]byte, bool) {
	data, err := base64.StdEncoding.DecodeString(value.Str)
	return data, err == nil && len(data) > 0
}

// ReadContent reads any block of content. It returns nil for one that it cannot.
func ReadContent(block gjson.Result) *messages.Content {
	if form, text := fields(block, "type", "text"); form.Str == "text" && text.Type == gjson.String {
		return &messages.Content{Block: &messages.Content_Text{Text: strings.Clone(text.Str)}}
	}
	return readContent(block)
}

// Block is content for a peer that takes every form.
func Block(content *messages.Content) map[string]any {
	block, _ := forms{image: true, links: true, embedded: true, blobs: true}.block(content)
	return block
}
