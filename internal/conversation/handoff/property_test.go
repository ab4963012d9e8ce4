package handoff

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

var framed = regexp.MustCompile(`(?s)<handoff:omitted/>|<handoff:(?:user|agent|tool|question)>\n?(.*?)\n?</handoff:(?:user|agent|tool|question)>`)

func TestRandomLogsGiveFaithfulHandoffs(t *testing.T) { requireFaithful(t, logtest.Random) }

func TestAHandoffIsAsIfRewoundRunsHadNeverBeen(t *testing.T) {
	requireFaithful(t, logtest.RandomWithRewinds)
}

func requireFaithful(t *testing.T, write func(seed uint64) *logtest.Conversation) {
	var whole, partial, cut, catchUps int
	for seed := range uint64(600) {
		c, random := write(seed), rand.New(rand.NewPCG(seed, 1))
		r := request(c.Session, []int{1700, 2500, 6000, 64_000}[random.IntN(4)]+random.IntN(100))
		want, rewinds := c.Items, c.State().GetRewinds()
		// A message that is sent again belongs to an earlier prompt, so a catch-up starts at a first sending.
		if c.Resends == 0 && len(want) > 0 && random.IntN(2) == 0 {
			prompt := want[random.IntN(len(want))].Prompt
			at := slices.IndexFunc(want, func(item *logtest.Item) bool { return item.Prompt == prompt })
			r.From, want = &state.Mark{Seq: prompt, Items: r.From.GetItems() + uint64(at)}, want[at:]
		}

		built, err := Build(t.Context(), c.Log(1000).Without(rewinds), r)
		if errors.Is(err, ErrNoRoom) {
			require.Less(t, r.Budget, 2000, "seed %d", seed)
			continue
		}
		require.NoError(t, err)
		if len(want) == 0 {
			require.Nil(t, built, "seed %d", seed)
			continue
		}
		text := built.GetText()
		require.Equal(t, text, build(t, c.Log(1+seed%7).Without(rewinds), r).GetText(), "seed %d", seed)
		if seed%100 == 0 {
			require.Equal(t, text, build(t, c.Stored(t).Without(rewinds), r).GetText(), "seed %d", seed)
		}
		require.True(t, utf8.ValidString(text), "seed %d", seed)
		require.NotContains(t, text, logtest.Hidden, "seed %d", seed)
		require.Equal(t, 1, strings.Count(text, opening), "seed %d", seed)
		require.Equal(t, len(want) < len(c.Items), strings.Contains(text, catchUp), "seed %d", seed)

		shown := requireInOrder(t, seed, text, want)
		require.EqualValues(t, shown, built.GetItems(), "seed %d", seed)
		require.Contains(t, text, fmt.Sprintf(counts, shown, built.GetOmitted()))
		require.EqualValues(t, len(want)-shown, built.GetOmitted(), "seed %d", seed)

		cut += strings.Count(text, cutMark)
		catchUps += strings.Count(text, catchUp)
		if shown == len(want) {
			whole++
		} else {
			partial++
		}
	}
	require.Greater(t, min(whole, partial, cut, catchUps), 30, "the logs no longer reach every case")
}

// requireInOrder checks that the text holds items of the conversation in order, with every gap marked
// and the three chief items among them, and whole but for those three. It returns how many it holds.
func requireInOrder(t *testing.T, seed uint64, text string, want []*logtest.Item) int {
	t.Helper()
	chief := map[int]bool{0: true}
	for _, kind := range []messages.HistoryKind{messages.HistoryKind_HISTORY_KIND_USER, messages.HistoryKind_HISTORY_KIND_AGENT} {
		for i, item := range slices.Backward(want) {
			if item.Kind == kind {
				chief[i] = true
				break
			}
		}
	}
	next, shown, marked := 0, 0, false
	for _, match := range framed.FindAllStringSubmatch(text, -1) {
		if match[0]+"\n" == gapMark {
			marked = true
			continue
		}
		head, tail, isCut := strings.Cut(match[1], cutMark)
		skipped := slices.IndexFunc(want[next:], func(item *logtest.Item) bool {
			return item.Text == head || isCut && strings.HasPrefix(item.Text, head) && strings.HasSuffix(item.Text, tail)
		})
		require.GreaterOrEqual(t, skipped, 0, "seed %d: %q is out of place", seed, match[1])
		require.Equal(t, skipped > 0, marked, "seed %d: the gap before %q", seed, match[1])
		require.True(t, !isCut || chief[next+skipped], "seed %d: an ordinary item is cut", seed)
		delete(chief, next+skipped)
		next, shown, marked = next+skipped+1, shown+1, false
	}
	require.Equal(t, next < len(want), marked, "seed %d: the gap at the end", seed)
	require.Empty(t, chief, "seed %d", seed)
	return shown
}
