// Package optional finds a store's optional interfaces, also behind the runtime's own wrappers.
package optional

import (
	"reflect"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/store"
)

// Wrapper is embedded by a store that wraps another, and leaves the optional interfaces to it.
type Wrapper struct{ store.Store }

func (w Wrapper) wrapped() store.Store { return w.Store }

// Of returns a store's interface T, or a failure that names it.
func Of[T any](s store.Store) (found T, _ error) {
	if found, ok := s.(T); ok {
		return found, nil
	}
	if w, ok := s.(interface{ wrapped() store.Store }); ok {
		return Of[T](w.wrapped())
	}
	return found, fault.New(fault.Invalid, "this needs a store that implements %v, and the runtime's does not; add its methods, or use the embedded store or PostgreSQL", reflect.TypeFor[T]())
}
