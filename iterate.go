package agentruntime

import "iter"

// paged walks a list that is fetched a page at a time.
func paged[T any](fetch func(token string) (items []T, next string, err error)) iter.Seq2[T, error] {
	return flatten(func(yield func([]T, error) bool) {
		for token := ""; ; {
			items, next, err := fetch(token)
			if !yield(items, err) || next == "" {
				return
			}
			token = next
		}
	})
}

// flatten gives the items of each batch, and ends at the first error.
func flatten[T any](batches iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for batch, err := range batches {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range batch {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
