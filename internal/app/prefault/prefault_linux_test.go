package prefault

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestMemoryBecomesResidentUnchangedUpToWhatIsNotMapped(t *testing.T) {
	memory, err := unix.Mmap(-1, 0, 4*step, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(memory)) }()
	require.NoError(t, unix.Mprotect(memory[2*step:3*step], unix.PROT_NONE))
	copy(memory, "kept")
	start, pages := uintptr(unsafe.Pointer(&memory[0])), step/os.Getpagesize()

	populate(start, 4*step)

	resident := make([]byte, 4*pages)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, start, 4*step, uintptr(unsafe.Pointer(&resident[0])))
	require.Zero(t, errno)
	want := 2 * pages
	if unix.Madvise(memory[:1], unix.MADV_POPULATE_WRITE) != nil {
		want = 1 // This kernel is too old, and has only the page that was written.
	}
	require.Equal(t, want, bytes.Count(resident, []byte{1}))
	require.Equal(t, "kept", string(memory[:4]))
}
