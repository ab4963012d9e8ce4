package archive

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// pageBytes is about how much of a log is decoded at a time, by the measure of [event.Size].
const pageBytes = 128 << 10

// Pages gives a log from its start, a page at a time. No page is empty, and each pass decodes its own events.
type Pages = iter.Seq2[[]*messages.Event, error]

// Log is the events of an export that is whole. All but a small one are on disk until Close.
type Log struct {
	spool spool
	// sum is the file's checksum.
	sum []byte
	// first is the first event. name and labels are the last that any gives.
	first  *messages.Event
	name   string
	labels map[string]string
	// rewound has the runs that a rewind names.
	rewound map[uint64]bool
}

// Load reads an export of up to [MaxBytes]. It keeps a large one in dir, or with none in the system's temporary folder.
func Load(r io.Reader, dir string) (_ *Log, err error) {
	l := &Log{spool: spool{dir: dir}, rewound: map[uint64]bool{}}
	kept := bufio.NewWriterSize(&l.spool, 64<<10)
	l.sum, err = scan(r, MaxBytes, func(e *messages.Event, room []byte) error {
		l.note(e)
		// What was decoded from JSON always encodes.
		encoded, _ := proto.MarshalOptions{}.MarshalAppend(binary.AppendUvarint(room, uint64(proto.Size(e))), e)
		_, err := kept.Write(encoded)
		return err
	})
	if err == nil {
		err = kept.Flush()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// note keeps what the import must know of the whole log before it goes through it.
func (l *Log) note(e *messages.Event) {
	if l.first == nil {
		l.first, l.name, l.labels = e, e.GetSessionCreated().GetName(), e.GetSessionCreated().GetLabels()
	}
	switch p := e.GetPayload().(type) {
	case *messages.Event_SessionRenamed:
		l.name = cmp.Or(p.SessionRenamed.GetName(), l.name)
	case *messages.Event_LabelsChanged:
		l.labels = p.LabelsChanged.GetLabels()
	case *messages.Event_Rewound:
		l.rewound[p.Rewound.GetRewind().GetRun()] = true
	}
}

// Close frees the log's space on disk.
func (l *Log) Close() { l.spool.close() }

// pages shows each event to edit first.
func (l *Log) pages(edit func(*messages.Event)) Pages {
	return func(yield func([]*messages.Event, error) bool) {
		kept := bufio.NewReaderSize(l.spool.reader(), 64<<10)
		for {
			page, err := nextPage(kept, edit)
			if len(page) == 0 && err == nil || !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func nextPage(kept *bufio.Reader, edit func(*messages.Event)) (page []*messages.Event, _ error) {
	for size := 0; size < pageBytes; size += event.Size(page[len(page)-1:]) {
		e := new(messages.Event)
		switch err := (protodelim.UnmarshalOptions{MaxSize: MaxBytes}).UnmarshalFrom(kept, e); {
		case errors.Is(err, io.EOF):
			return page, nil
		case err != nil:
			return nil, fault.New(fault.Store, "the export cannot be read back from disk: %v; nothing was imported, so check the disk and import it again", err)
		}
		edit(e)
		page = append(page, e)
	}
	return page, nil
}
