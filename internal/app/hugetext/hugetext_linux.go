package hugetext

import (
	"bytes"
	"context"
	"debug/elf"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// Gather asks for this program in huge pages. It reports nothing, as a refusal only loses the gain.
func Gather(ctx context.Context) {
	// The kernel would grant this request even where huge pages are turned off.
	if setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); err == nil && !bytes.Contains(setting, []byte("[never]")) {
		_ = eachPage(ctx, "/proc/self/exe", collapse)
	}
}

func collapse(page []byte) {
	_ = unix.Madvise(page, unix.MADV_COLLAPSE)
	// The page stays in the cache, and this second mapping of it no longer counts as resident.
	_ = unix.Madvise(page, unix.MADV_DONTNEED)
}

// eachPage maps the part of a program's file that is loaded when it runs, and visits each whole huge page of it.
func eachPage(ctx context.Context, path string, visit func(page []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	program, err := elf.NewFile(file)
	if err != nil {
		return err
	}
	var loaded uint64
	for _, segment := range program.Progs {
		loaded = max(loaded, segment.Off+segment.Filesz)
	}
	// Older kernels gather only what is mapped as code.
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(loaded/hugePage*hugePage), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	for page := range slices.Chunk(mapped, hugePage) {
		if ctx.Err() == nil {
			visit(page)
		}
	}
	return unix.Munmap(mapped)
}
