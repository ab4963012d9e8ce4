package workspace

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const indexName = "index-1"

// stamp is what the system says of a file. While it stays the same, the file is not read again.
// Git's own index will not do: it has neither whole modes nor, as mostly built, parts of a second.
type stamp struct {
	Exists, Link            bool
	Perm                    fs.FileMode
	Size, Modified, Changed int64
	Inode                   uint64
}

// settled reports whether any write after the given time is sure to change the stamp.
func (s stamp) settled(at time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.Changed < at.Add(-tick).UnixNano()
}

const stampBytes = 5 * 8

func (s stamp) appendTo(data []byte) []byte {
	for _, n := range [...]uint64{uint64(s.Perm), uint64(s.Size), uint64(s.Modified), uint64(s.Changed), s.Inode} {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return data
}

type indexed struct {
	Path string
	stamp
}

// index is the last checkpoint, with the encoded stamp of each file. Losing it costs only time.
type index struct {
	checkpoint    Checkpoint
	head, ignored string
	stamps        map[string]string
}

func loadIndex(dir string) index {
	data, err := os.ReadFile(filepath.Join(dir, indexName))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return index{}
	}
	rest := string(data[:end])
	next := func() (field string) {
		size := int(binary.LittleEndian.Uint32(data[end-len(rest):]))
		field, rest = rest[4:4+size], rest[4+size:]
		return field
	}
	x := index{checkpoint: Checkpoint(next()), head: next(), ignored: next(), stamps: make(map[string]string, end/64)}
	for rest != "" {
		file := next()
		x.stamps[file[stampBytes:]] = file[:stampBytes]
	}
	return x
}

// saveIndex leaves out the stamps of files that had only just been written when the listing began.
func saveIndex(dir string, x index, files []indexed, began time.Time) error {
	data := make([]byte, 0, 96*len(files))
	for _, field := range []string{string(x.checkpoint), x.head, x.ignored} {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(field))), field...)
	}
	for _, file := range files {
		if !file.Exists {
			continue
		}
		if !file.settled(began) {
			file.stamp = stamp{}
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(stampBytes+len(file.Path)))
		data = append(file.appendTo(data), file.Path...)
	}
	data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	// It is not flushed: the checksum tells a torn one.
	return os.WriteFile(filepath.Join(dir, indexName), data, 0o600)
}

// compare returns the files that may have changed and the paths that are gone. It uses up the index.
func (x index) compare(files []indexed) (changed []*indexed, gone []string) {
	var encoded []byte
	for i := range files {
		file := &files[i]
		if !file.Exists {
			continue
		}
		if encoded = file.appendTo(encoded[:0]); x.stamps[file.Path] != string(encoded) {
			changed = append(changed, file)
		}
		delete(x.stamps, file.Path)
	}
	for path := range x.stamps {
		gone = append(gone, path)
	}
	return changed, gone
}
