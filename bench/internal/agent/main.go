// Agent is the benchmarks' ACP agent. It takes next to no time or memory, so that what is
// measured is its host. The last line of a prompt says what to send: see stream.go.
package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
)

const options = `"configOptions":[` +
	`{"id":"model","name":"Model","category":"model","type":"select","currentValue":"only","options":[{"value":"only","name":"Only"}]},` +
	`{"id":"mode","name":"Mode","category":"mode","type":"select","currentValue":"ask","options":[{"value":"ask","name":"Ask"}]}]`

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID string
		Prompt    []struct{ Text string }
	}
}

func main() {
	for requests := json.NewDecoder(bufio.NewReader(os.Stdin)); ; {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if r.ID != nil && r.Method != "" {
			write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", r.ID, answer(r)))
		}
	}
}

func answer(r request) string {
	switch r.Method {
	case "initialize":
		return `"result":{"protocolVersion":1,"authMethods":[],"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true}}}`
	case "session/new":
		return `"result":{"sessionId":"` + rand.Text() + `",` + options + `}`
	case "session/load", "session/set_config_option":
		return `"result":{` + options + `}`
	case "session/prompt":
		text := strings.TrimSpace(r.Params.Prompt[len(r.Params.Prompt)-1].Text)
		stream(r.Params.SessionID, text[strings.LastIndexByte(text, '\n')+1:])
		return `"result":{"stopReason":"end_turn"}`
	}
	return `"error":{"code":-32601,"message":"Method not found"}`
}

func write(data []byte) {
	if _, err := os.Stdout.Write(data); err != nil {
		log.Fatal(err)
	}
}
