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

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// page is a tab, used as a person would: with a mouse and a keyboard.
type page struct {
	t       *testing.T
	browser *browser
	tab     string
	target  string
}

// open fails the test, at its end, for any uncaught exception or violation of the page's policy.
func (b *browser) open(t *testing.T, url string) *page {
	t.Helper()
	return b.openTarget(t, url, object{"url": "about:blank"})
}

// openApart gives the tab a window that no other tab joins, which costs much more.
func (b *browser) openApart(t *testing.T, url string) *page {
	t.Helper()
	var apart struct{ BrowserContextID string }
	require.NoError(t, b.call("", "Target.createBrowserContext", nil, &apart))
	return b.openTarget(t, url, object{"url": "about:blank", "browserContextId": apart.BrowserContextID})
}

func (b *browser) openTarget(t *testing.T, url string, target object) *page {
	t.Helper()
	var made struct{ TargetID, SessionID string }
	require.NoError(t, b.call("", "Target.createTarget", target, &made))
	require.NoError(t, b.call("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made))
	p := &page{t: t, browser: b, tab: made.SessionID, target: made.TargetID}
	t.Cleanup(func() {
		assert.NoError(t, b.call("", "Target.closeTarget", object{"targetId": made.TargetID}, nil))
		assert.Empty(t, b.takeComplaints(p.tab))
	})
	p.do("Runtime.enable", nil)
	p.do("Log.enable", nil)
	// With this, every tab behaves as the one in front.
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

// reload returns once the new page has taken the old one's place.
func (p *page) reload() {
	p.t.Helper()
	p.until("window.old = true")
	p.do("Page.reload", nil)
	for deadline := rig.Deadline(p.t); ; {
		var answer struct{ Result struct{ Value bool } }
		if p.browser.call(p.tab, "Runtime.evaluate", object{"expression": "!window.old"}, &answer) == nil && answer.Result.Value {
			return
		}
		require.NoError(p.t, deadline.Err())
	}
}

// hide minimizes the window of a tab that was opened apart, or brings it back.
func (p *page) hide(hidden bool) {
	p.t.Helper()
	var window struct{ WindowID int }
	require.NoError(p.t, p.browser.call("", "Browser.getWindowForTarget", object{"targetId": p.target}, &window))
	state := map[bool]string{true: "minimized", false: "normal"}[hidden]
	p.do("Emulation.setFocusEmulationEnabled", object{"enabled": !hidden})
	require.NoError(p.t, p.browser.call("", "Browser.setWindowBounds", object{"windowId": window.WindowID, "bounds": object{"windowState": state}}, nil))
	p.until(fmt.Sprintf("document.hidden === %t", hidden))
}

// waiter looks again and again until an expression is true. shown finds the visible elements that match a selector and hold a text.
const waiter = `(async () => {
	const shown = (selector, text = "") => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility({visibilityProperty: true}) && e.textContent.includes(text));
	for (const end = Date.now() + 90000; ; await new Promise((wake) => setTimeout(wake, 25))) {
		const value = document.readyState === "complete" && (%s);
		if (value) return value;
		if (Date.now() > end) break;
	}
	throw new Error("it never held; the page shows:\n" + document.body.innerText.replace(/\n+/g, " | ").replace(/^(.{600}).+(.{2000})$/, "$1 … $2"));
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

// shows waits until the visible elements have exactly these texts.
func (p *page) shows(selector string, texts ...string) {
	p.t.Helper()
	p.until(`shown(%s).map((e) => e.textContent.trim()).join(" | ") === %s`, selector, strings.Join(texts, " | "))
}

// seesWhole waits until an element lies within the window, with nothing over its middle.
func (p *page) seesWhole(selector, text string) {
	p.t.Helper()
	p.until(`shown(%s, %s).some((e) => {
		const {left, top, right, bottom} = e.getBoundingClientRect();
		return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight && e.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
	})`, selector, text)
}

type point struct{ X, Y float64 }

// click waits until an element is enabled, uncovered and at rest, and presses the mouse on it.
func (p *page) click(selector, text string) (at point) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal(p.until(`await (async (e) => {
		if (!e || e.matches(":disabled")) return;
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
		await new Promise(requestAnimationFrame);
		return e.getBoundingClientRect().y === box.y && e.contains(document.elementFromPoint(x, y)) && {x, y};
	})(shown(%s, %s)[0])`, selector, text), &at))
	p.mouse(at, 1)
	return at
}

// mouse presses the mouse, as the nth of a run of clicks.
func (p *page) mouse(at point, nth int) {
	p.t.Helper()
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.do("Input.dispatchMouseEvent", object{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": nth})
	}
}

// write types into whatever has the focus.
func (p *page) write(text string) {
	p.t.Helper()
	p.do("Input.insertText", object{"text": text})
}

// enter writes, and presses Enter.
func (p *page) enter(text string) {
	p.t.Helper()
	p.write(text)
	p.press("Enter")
}

// fill replaces the text of a field.
func (p *page) fill(selector, text string) {
	p.t.Helper()
	p.click(selector, "")
	p.until(`(document.activeElement.select(), true)`)
	p.write(text)
}

// choose sets a menu of values, which the browser would draw outside the page.
func (p *page) choose(name, value string) {
	p.t.Helper()
	p.until(`((e) => e && (e.value = %[2]s, e.dispatchEvent(new Event("input", {bubbles: true})), e.value))(shown(%[1]s)[0])`, `select[name="`+name+`"]`, value)
}

// command chooses one from the session's menu.
func (p *page) command(name string) {
	p.t.Helper()
	p.click("#more", "")
	p.click("#menu button", name)
}

// press takes a key such as "Enter" or "Shift+Tab".
func (p *page) press(name string) {
	p.t.Helper()
	modifier, key, found := strings.Cut(name, "+")
	if !found {
		modifier, key = "", name
	}
	event := object{
		"key": key, "modifiers": map[string]int{"Ctrl": 2, "Shift": 8}[modifier],
		"windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "ArrowUp": 38, "ArrowDown": 40, "k": 75}[key],
		"text":                  map[string]string{"Enter": "\r", " ": " "}[name],
	}
	for _, event["type"] = range []string{"keyDown", "keyUp"} {
		p.do("Input.dispatchKeyEvent", event)
	}
}

// reach presses a key until the focus is on a control that has the text.
func (p *page) reach(key, selector, text string) {
	p.t.Helper()
	p.sees(selector+":not(:disabled)", text)
	for range 40 {
		if focused := p.texts(selector + ":focus"); len(focused) > 0 && strings.Contains(focused[0], text) {
			return
		}
		p.press(key)
	}
	p.t.Fatalf("%s never reached %s %q", key, selector, text)
}

// scheme sets the browser to "light" or "dark".
func (p *page) scheme(name string) {
	p.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": name}}})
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
