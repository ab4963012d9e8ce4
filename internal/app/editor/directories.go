package editor

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

func additionalDirectories(c *call) (directories []string, err error) {
	err = json.Unmarshal([]byte(cmp.Or(c.params.Get("additionalDirectories").Raw, "[]")), &directories)
	if err != nil || slices.ContainsFunc(directories, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return nil, refusal(invalidParams, `"additionalDirectories" must be a list of absolute paths`)
	}
	return directories, nil
}

// otherDirectories returns a notice if the editor names a folder that the session was not created with, or else "".
func otherDirectories(c *call, info *messages.SessionInfo) string {
	var missing []string
	for _, dir := range c.params.Get("additionalDirectories").Array() {
		same := func(given string) bool { return sameFolder(given, dir.String()) }
		if !same(info.GetCwd()) && !slices.ContainsFunc(info.GetAdditionalDirectories(), same) {
			missing = append(missing, dir.String())
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "a session keeps the folders that it was created with, so the agent is not given " + strings.Join(missing, ", ") + "; start a new session for that"
}
