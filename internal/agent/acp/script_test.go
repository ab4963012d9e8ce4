//go:build unix

package acp

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
)

// script makes the test binary an agent. For each method (or "reply", "start" and "eof") it lists
// what to do: write a line, in which $ID is the last request's id, or a directive that starts with "!".
// A key such as "session/new 2" is for the second call alone.
type script map[string][]string

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) >= 3 && os.Args[1] == "be-agent":
		beAgent(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "be-host":
		beHost(os.Args[2])
	default:
		goleak.VerifyTestMain(m)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func beAgent(dir string) {
	var s script
	must(0, gob.NewDecoder(must(os.Open(filepath.Join(dir, "script")))).Decode(&s))
	must(0, os.WriteFile(filepath.Join(dir, "args"), []byte(strings.Join(os.Args[3:], " ")), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "pid"), []byte(strconv.Itoa(os.Getpid())), 0o600))
	received := must(os.Create(filepath.Join(dir, "received")))
	act(dir, s["start"], "")
	id, calls := "", map[string]int{}
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			act(dir, s["eof"], id)
			return
		}
		must(received.WriteString(line))
		method := gjson.Get(line, "method").Str
		if method == "" {
			method = "reply"
		} else if own := gjson.Get(line, "id"); own.Exists() {
			id = own.Raw
		}
		calls[method]++
		actions, special := s[fmt.Sprint(method, " ", calls[method])]
		if !special {
			actions = s[method]
		}
		act(dir, actions, id)
	}
}

func act(dir string, actions []string, id string) {
	for _, action := range actions {
		switch name, arg, _ := strings.Cut(action, " "); name {
		case "!exit":
			os.Exit(must(strconv.Atoi(arg)))
		case "!stderr":
			must(os.Stderr.WriteString(os.ExpandEnv(arg) + "\n"))
		case "!hang":
			time.Sleep(time.Hour)
		case "!dawdle":
			time.Sleep(20 * time.Millisecond)
		case "!pause":
			time.Sleep(2 * emptyQuiet)
		case "!ignore-term":
			signal.Ignore(syscall.SIGTERM)
		case "!close-stdout":
			must(0, os.Stdout.Close())
		case "!save":
			must(0, os.WriteFile(filepath.Join(dir, "saved"), nil, 0o600))
		case "!endless":
			for block := []byte(strings.Repeat("x", 1<<16)); ; {
				must(os.Stdout.Write(block))
			}
		case "!spawn":
			// The child holds the agent's output, and the test's witness, until it dies.
			child := exec.Command("sleep", "600")
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			child.ExtraFiles = []*os.File{must(os.OpenFile(filepath.Join(dir, "witness"), os.O_WRONLY, 0))}
			must(0, child.Start())
		default:
			must(fmt.Println(strings.ReplaceAll(action, "$ID", id)))
		}
	}
}

func result(body string) string { return `{"jsonrpc":"2.0","id":$ID,"result":` + body + `}` }

func refusal(body string) string { return `{"jsonrpc":"2.0","id":$ID,"error":` + body + `}` }

func hello(info, capabilities string) []string {
	return []string{result(`{"protocolVersion":1,"agentInfo":{"name":"` + info + `"},"agentCapabilities":` + capabilities + `}`)}
}

var endTurn = result(`{"stopReason":"end_turn"}`)
