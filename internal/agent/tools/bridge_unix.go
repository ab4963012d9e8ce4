//go:build unix

package tools

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

// script is the stdio server that an agent starts, as an embedding host has no binary to offer.
// It makes two FIFOs, writes their name and its token to the server's FIFO (the door), and copies bytes.
// Descriptors 3 and 4 hold both ends of each FIFO until the answer, so that no open has to wait.
// The token passes only through echo, which is built in, and so is on no command line.
const script = `PATH=/usr/bin:/bin:$PATH
d=$AGENTRUNTIME_TOOLS_DIR
mkfifo -m 600 "$d/$$.in" "$d/$$.out" || exit 1
exec 3<>"$d/$$.in" 4<>"$d/$$.out" 5>"$d/$$.in" 6<"$d/$$.out" 7<&0
echo "$$ $AGENTRUNTIME_TOOLS_KEY" >>"$d/door" || exit 1
read -r answer <&6
exec 3>&- 4>&-
if [ "$answer" != ok ]; then echo "agentruntime: the token is missing, wrong or revoked" >&2; exit 1; fi
cat <&7 >&5 2>/dev/null 6<&- &
exec 5>&- 7<&-
cat <&6
kill $! 2>/dev/null
wait 2>/dev/null`

const (
	folderPrefix = "agentruntime-tools-"
	doorName     = "door"
)

// door is the FIFO on which bridges announce themselves, in a folder that only this user can enter.
type door struct {
	dir     string
	fifo    *os.File
	closing atomic.Bool
}

func (s *Server) openDoor() (*door, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(temp, folderPrefix)
	if err != nil {
		return nil, err
	}
	fifo, err := makeDoor(dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	d := &door{dir: dir, fifo: fifo}
	s.work.Go(func() { s.answerKnocks(d) })
	return d, nil
}

// makeDoor names the door only once it is open, so that another runtime's sweep leaves it alone.
func makeDoor(dir string) (*os.File, error) {
	path := filepath.Join(dir, "new")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	// It is opened for writing too, so that the reader sees no end of file between two bridges.
	fifo, err := openFIFO(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(path, filepath.Join(dir, doorName)); err != nil {
		return nil, errors.Join(err, fifo.Close())
	}
	return fifo, nil
}

// sweep removes this user's folders whose door nobody reads: those of hosts that were killed.
func sweep() {
	temp := os.TempDir()
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		dir := filepath.Join(temp, entry.Name())
		var stat unix.Stat_t
		if unix.Lstat(dir, &stat) != nil || int(stat.Uid) != os.Getuid() {
			continue
		}
		if fifo, err := openFIFO(filepath.Join(dir, doorName), os.O_WRONLY); err == nil {
			_ = fifo.Close()
		} else if errors.Is(err, syscall.ENXIO) {
			_ = os.RemoveAll(dir)
		}
	}
}

// openFIFO does not wait for the other end.
func openFIFO(path string, flag int) (*os.File, error) {
	fifo, err := os.OpenFile(path, flag|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	// Go does not poll FIFOs on macOS, so there they must block.
	if fifo.SetDeadline(time.Time{}) != nil {
		if err := syscall.SetNonblock(int(fifo.Fd()), false); err != nil {
			return nil, errors.Join(err, fifo.Close())
		}
	}
	return fifo, nil
}

// exists reports whether the door can still be reached: a machine may clean its temporary folder.
func (d *door) exists() bool {
	if d == nil {
		return false
	}
	_, err := os.Lstat(filepath.Join(d.dir, doorName))
	return err == nil
}

func (d *door) command(token string) ([]string, map[string]string) {
	return []string{"/bin/sh", "-c", script}, map[string]string{FolderVariable: d.dir, "AGENTRUNTIME_TOOLS_KEY": token}
}

func (d *door) close() error {
	d.closing.Store(true)
	err := os.RemoveAll(d.dir)
	// Closing does not wake a reader on macOS; a line does. The reader closes the door.
	_, _ = d.fifo.WriteString("\n")
	return err
}

func (s *Server) answerKnocks(d *door) {
	defer func() { _ = d.fifo.Close() }()
	knocks := bufio.NewReader(d.fifo)
	for !d.closing.Load() {
		knock, _, err := knocks.ReadLine()
		if err != nil {
			return
		}
		name, token, _ := strings.Cut(string(knock), " ")
		if _, err := strconv.ParseUint(name, 10, 32); err != nil {
			continue
		}
		if err := s.bridge(filepath.Join(d.dir, name), token); err != nil {
			s.logger.Debug("a bridge to the tools did not connect", "error", err)
		}
	}
}

// bridge serves one script's FIFOs until it ends or its token is revoked.
func (s *Server) bridge(path, token string) error {
	in, inErr := openFIFO(path+".in", os.O_RDONLY)
	out, outErr := openFIFO(path+".out", os.O_WRONLY)
	hangUp := func() { _, _ = out.Close(), in.Close() }
	if err := errors.Join(inErr, outErr, os.Remove(path+".in"), os.Remove(path+".out")); err != nil {
		hangUp()
		return err
	}
	granted := s.admit(token)
	if granted == nil {
		defer hangUp()
		// A full FIFO must not hold up the door, which Close waits for.
		_ = out.SetWriteDeadline(time.Now().Add(time.Second))
		_, err := io.WriteString(out, "no\n")
		return err
	}
	go func() {
		defer s.work.Done()
		defer hangUp()
		defer context.AfterFunc(granted.ctx, hangUp)()
		if _, err := io.WriteString(out, "ok\n"); err != nil {
			return
		}
		transport := paced{&mcp.IOTransport{Reader: in, Writer: out, MaxLineLength: requestBytes}, granted.ctx.Done()}
		if err := granted.mcp().Run(context.WithValue(granted.ctx, grantKey{}, granted), transport); err != nil && granted.ctx.Err() == nil {
			s.logger.Debug("a bridge to the tools ended", "session", granted.session, "error", err)
		}
	}()
	return nil
}
