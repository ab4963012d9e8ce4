package state

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// fill gives every field a value, and no two numbers or texts the same.
func fill(v reflect.Value, depth int, count *int) {
	switch *count++; {
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(*count))
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth, count)
	case v.Kind() == reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item, depth, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), item)
	case v.Kind() == reflect.Pointer:
		if v.Set(reflect.New(v.Type().Elem())); depth > 0 {
			fill(v.Elem(), depth-1, count)
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, depth, count)
			}
		}
	}
}

// shared names the parts of two equal values that are the same memory.
func shared(a, b reflect.Value, path string) (paths []string) {
	switch a.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if a.IsNil() {
			return nil
		}
		if a.Pointer() == b.Pointer() {
			return []string{path}
		}
		if a.Kind() == reflect.Pointer {
			return shared(a.Elem(), b.Elem(), path)
		}
		if a.Kind() == reflect.Slice {
			return shared(a.Index(0), b.Index(0), path+"[]")
		}
		return shared(a.MapIndex(a.MapKeys()[0]), b.MapIndex(a.MapKeys()[0]), path+"[]")
	case reflect.Struct:
		for field, value := range a.Fields() {
			if field.IsExported() {
				paths = append(paths, shared(value, b.FieldByIndex(field.Index), path+"."+field.Name)...)
			}
		}
	default:
	}
	return paths
}

func TestTwoDraftsOfOneStateKeepTheirOwnPrompts(t *testing.T) {
	from := &Transcript{Prompts: append(make([]uint64, 0, 4), 1)}
	one, other := from.draft(), from.draft()
	one.Prompts, other.Prompts = keepLast(one.Prompts, 2, keptPrompts), keepLast(other.Prompts, 3, keptPrompts)
	require.Equal(t, [][]uint64{{1}, {1, 2}, {1, 3}}, [][]uint64{from.GetPrompts(), one.GetPrompts(), other.GetPrompts()})
}

func TestADraftHasEveryFieldAndSharesOnlyWhatIsNeverChanged(t *testing.T) {
	var s *State
	fill(reflect.ValueOf(&s).Elem(), 5, new(int))
	said := &messages.Event{Payload: &messages.Event_AgentThought{}}
	ended := &messages.Event{Payload: &messages.Event_RunEnded{}}

	require.True(t, proto.Equal(s, s.draft([]*messages.Event{said})))
	next := s.draft([]*messages.Event{ended})

	require.True(t, proto.Equal(s, next))
	require.ElementsMatch(t, []string{
		".Created", ".CreateTime", ".UpdateTime", ".Skills", ".Rules", ".Spend", ".Transcript.First", ".Transcript.Prompts",
		".Agents[].Snapshot", ".Agents[].Reporting",
		".Agents[].Native.Owed", ".Agents[].Native.Turns[]", ".Agents[].Original.Owed", ".Agents[].Original.Turns[]",
	}, shared(reflect.ValueOf(s), reflect.ValueOf(next), ""))
}
