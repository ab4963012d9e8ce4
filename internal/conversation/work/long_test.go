package work

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestALongObjectReadsAsAShortOne(t *testing.T) {
	const body = `"a" : "x\n\"}\\", "n":-1.5e3,"t":true ,"z":null,"list":[{"b":"]"},[1]],"\u006b":"\ud83d\ude00\u00e9",` +
		`"in":{"c":1},"in":{"b":"y\t{"},"a":"again","":""}`
	short, long := gjson.Parse("{"+body), gjson.Parse("{"+strings.Repeat(" ", longJSON)+body)
	want, got := members(short), members(long)
	require.Len(t, got, len(want))
	for i := range want {
		want[i].value.Index = 0
	}
	require.Equal(t, want, got)
	for _, path := range []string{"a", "k", "in.b", "in.none", "n", "none"} {
		require.Equal(t, first(short, path), first(long, path), path)
	}
	for end := range len(body) {
		require.NotPanics(t, func() { members(gjson.Parse(long.Raw[:len(long.Raw)-end])) })
	}
}
