package acp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// blocks puts a prompt in the richest form that the agent takes, or fails: nothing is left out.
func (c *conn) blocks(content []*messages.Content) ([]object, error) {
	blocks := make([]object, 0, len(content))
	for _, item := range content {
		block := textBlock(item.GetText())
		if image := item.GetImage(); image != nil {
			if !c.can.image {
				return nil, fault.New(fault.Invalid, "%s takes no images; send the message without the image, or switch to an agent that does", c.agent.Name)
			}
			block = imageBlock(image.GetMimeType(), image.GetData())
		} else if file := item.GetFile(); file != nil {
			if block = c.fileBlock(file); block == nil {
				return nil, fault.New(fault.Invalid, "%s takes no files but text, and %q has no address to link to; save it, and send its path",
					c.agent.Name, file.GetName())
			}
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func imageBlock(mimeType string, data []byte) object {
	return object{"type": "image", "mimeType": cmp.Or(mimeType, http.DetectContentType(data)), "data": base64.StdEncoding.EncodeToString(data)}
}

// fileBlock returns nil if the file cannot be given to the agent in any form.
func (c *conn) fileBlock(file *messages.File) object {
	data, address := file.GetData(), file.GetUri()
	name := cmp.Or(file.GetName(), path.Base(cmp.Or(address, "attachment")))
	described := object{"uri": cmp.Or(address, "attachment:///"+url.PathEscape(name))}
	if file.GetMimeType() != "" {
		described["mimeType"] = file.GetMimeType()
	}
	onlyLink := len(data) == 0 && address != ""
	isText := !onlyLink && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
	switch {
	case isText && c.can.embedded:
		described["text"] = string(data)
		return object{"type": "resource", "resource": described}
	case isText:
		return textBlock(fmt.Sprintf("The attached file %q:\n\n%s", cmp.Or(address, name), data))
	case !onlyLink && c.can.image && strings.HasPrefix(file.GetMimeType(), "image/"):
		return imageBlock(file.GetMimeType(), data)
	case !onlyLink && c.can.embedded && !c.known.dropsBlobs:
		described["blob"] = data
		return object{"type": "resource", "resource": described}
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
