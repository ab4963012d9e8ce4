package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func checkFolders(request *messages.CreateSessionRequest) error {
	for _, path := range request.GetAdditionalDirectories() {
		if info, err := os.Stat(path); err != nil || !info.IsDir() || !filepath.IsAbs(path) {
			return fault.New(fault.Invalid, "the additional directory %q is not the absolute path of a folder; name one that is", path)
		}
	}
	return CheckFolder(request.GetCwd())
}

// CheckFolder says why a path cannot be a working folder on this machine.
func CheckFolder(path string) error {
	if !filepath.IsAbs(path) {
		return fault.New(fault.Invalid, "the working folder %q must be an absolute path", path)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.Invalid, "the working folder %s does not exist; create it, or name another", path)
	case err != nil:
		return fault.New(fault.Invalid, "the working folder cannot be used: %v", err)
	case !info.IsDir():
		return fault.New(fault.Invalid, "the working folder %s is not a folder; name one that is", path)
	}
	return nil
}
