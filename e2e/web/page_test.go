//go:build e2e && linux

package web

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// page is a tab, used as a person would: with a mouse and a keyboard.
type page struct {
	t       *testing.T
	browser *browser
	tab     string
}

// open fails the test, at its end, for any uncaught exception or violation of the page's policy.
func (b *browser) open(t *testing.T, url string) *page {
	t.Helper()
	var made struct{ TargetID, SessionID string }
	require.NoError(t, b.call("", "Target.createTarget", object{"url": "about:blank"}, &made))
	require.NoError(t, b.call("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made))
	p := &page{t: t, browser: b, tab: made.SessionID}
	t.Cleanup(func() {
		assert.NoError(t, b.call("", "Target.closeTarget", object{"targetId": made.TargetID}, nil))
		assert.Empty(t, b.takeComplaints(p.tab))
	})
	p.do("Runtime.enable", nil)
	p.do("Log.enable", nil)
	p.do("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.resize(1280, 800)
	p.load(url)
	return p
}

func (p *page) do(method string, params object) {
	p.t.Helper()
	require.NoError(p.t, p.browser.call(p.tab, method, params, nil))
}

func (p *page) load(url string) {
	p.t.Helper()
	p.do("Page.navigate", object{"url": url})
}

func (p *page) resize(width, height int) {
	p.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// waiter looks at each frame until an expression is true. shown finds the visible elements that match a selector and hold a text.
const waiter = `(async () => {
	const shown = (selector, text = "") => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility() && e.textContent.includes(text));
	for (const end = Date.now() + 90000; Date.now() < end; await new Promise(requestAnimationFrame)) {
		const value = document.readyState === "complete" && (%s);
		if (value) return value;
	}
	throw new Error("it never held; the page shows:\n" + document.body.innerText.slice(-3000));
})()`

// until waits for an expression to be true, and returns its value. Each %s in it is an argument, quoted.
func (p *page) until(expression string, args ...string) json.RawMessage {
	p.t.Helper()
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	expression = fmt.Sprintf(expression, quoted...)
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	params := object{"expression": fmt.Sprintf(waiter, expression), "awaitPromise": true, "returnByValue": true}
	require.NoError(p.t, p.browser.call(p.tab, "Runtime.evaluate", params, &answer), expression)
	if failed := answer.ExceptionDetails; failed != nil {
		p.t.Fatalf("%s\n%s", expression, failed.Exception.Description)
	}
	return answer.Result.Value
}

func (p *page) sees(selector, text string) {
	p.t.Helper()
	p.until("shown(%s, %s).length", selector, text)
}

func (p *page) seesNo(selector, text string) {
	p.t.Helper()
	p.until("!shown(%s, %s).length", selector, text)
}

// texts returns those of the visible elements, as they are now.
func (p *page) texts(selector string) (texts []string) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal(p.until("shown(%s).map((e) => e.textContent)", selector), &texts))
	return texts
}

// click waits until an element is enabled, uncovered and at rest, and presses the mouse on it.
func (p *page) click(selector, text string) {
	p.t.Helper()
	var at struct{ X, Y float64 }
	require.NoError(p.t, json.Unmarshal(p.until(`await (async (e) => {
		if (!e || e.disabled) return;
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
		await new Promise(requestAnimationFrame);
		return e.getBoundingClientRect().y === box.y && e.contains(document.elementFromPoint(x, y)) && {x, y};
	})(shown(%s, %s)[0])`, selector, text), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.do("Input.dispatchMouseEvent", object{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1})
	}
}

// enter types into whatever has the focus, and presses Enter.
func (p *page) enter(text string) {
	p.t.Helper()
	if text != "" {
		p.do("Input.insertText", object{"text": text})
	}
	p.press(object{"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
}

func (p *page) press(key object) {
	p.t.Helper()
	for _, key["type"] = range []string{"keyDown", "keyUp"} {
		p.do("Input.dispatchKeyEvent", key)
	}
}

// tabTo presses Tab until the focus is on a link or a button with the text.
func (p *page) tabTo(text string) {
	p.t.Helper()
	p.sees("a, button", text)
	for range 30 {
		p.press(object{"key": "Tab", "windowsVirtualKeyCode": 9})
		if strings.Contains(strings.Join(p.texts(":is(a, button):focus"), ""), text) {
			return
		}
	}
	p.t.Fatalf("the keyboard never reached %q", text)
}

// photograph saves a screenshot in the folder that E2E_SCREENSHOTS names, if it is set.
func (p *page) photograph(name string) {
	p.t.Helper()
	if dir := os.Getenv("E2E_SCREENSHOTS"); dir != "" {
		var shot struct{ Data []byte }
		require.NoError(p.t, p.browser.call(p.tab, "Page.captureScreenshot", nil, &shot))
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o600))
	}
}
