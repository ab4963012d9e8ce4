package engine_test

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newKit(t *testing.T, configure ...func(*agentruntime.Config)) *testkit.Kit {
	t.Parallel()
	return testkit.New(t, configure...)
}

func openDB(t *testing.T) *sqlite.Store {
	db, err := sqlite.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// ownStore gives the runtime a store with none of the optional interfaces.
func ownStore(t *testing.T) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) { c.Store = struct{ store.Store }{openDB(t)} }
}

func do[R proto.Message](t *testing.T, k *testkit.Kit, request proto.Message) R {
	t.Helper()
	response, err := k.Runtime.Do(k.Context(), request)
	require.NoError(t, err)
	return response.(R)
}

func refusal(k *testkit.Kit, request proto.Message) error {
	_, err := k.Runtime.Do(k.Context(), request)
	return err
}

func named(k *testkit.Kit, name string, labels map[string]string) *testkit.Session {
	return k.NewSession(agentruntime.SessionOptions{Name: name, Labels: labels})
}

func names(t *testing.T, k *testkit.Kit, request *messages.ListSessionsRequest) (all []string) {
	t.Helper()
	for _, info := range do[*messages.ListSessionsResponse](t, k, request).GetSessions() {
		all = append(all, info.GetName())
	}
	return all
}

func text(words string) []*messages.Content {
	return []*messages.Content{{Block: &messages.Content_Text{Text: words}}}
}

// stream is read one item at a time, and does nothing between two.
type stream[T any] struct {
	t    *testing.T
	pull func() (T, error, bool)
}

func open[T any](t *testing.T, items iter.Seq2[T, error]) stream[T] {
	pull, stop := iter.Pull2(items)
	t.Cleanup(stop)
	return stream[T]{t, pull}
}

func (s stream[T]) next() T {
	s.t.Helper()
	item, err, ok := s.pull()
	require.NoError(s.t, err)
	require.True(s.t, ok, "the stream has ended")
	return item
}

// failure reads on to the stream's end, and returns its error.
func (s stream[T]) failure() error {
	for {
		if _, err, ok := s.pull(); err != nil || !ok {
			return err
		}
	}
}
