// Package search holds what the SQL stores share of full-text search: which parts of a log can be
// found, how text is cut into words, and what a match shows.
package search

import (
	"crypto/sha256"
	"encoding/base32"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
)

const (
	// mostKept bounds the transaction and the memory of one huge passage. Each term takes some 500 bytes on its way.
	mostKept = 50_000
	// mostMet bounds the words that are remembered so as not to be hashed again.
	mostMet    = 1 << 14
	pauseBytes = 16 << 10
)

// Terms returns what an index keeps of a text: one term for each distinct word, up to mostKept.
//
// A term is a hash, written as 8 lower-case letters and digits. So it means nothing in any query
// language, no word is too long for an index, and an index holds no piece of the text.
func Terms(text string) []string { return PacedTerms(text, func() {}) }

// PacedTerms is [Terms] for a caller that must not keep a core for long. It calls pause now and then.
func PacedTerms(text string, pause func()) []string {
	reclaim.Before(len(text))
	var terms []string
	met, seen := map[string]bool{}, map[string]bool{}
	paused := 0
	for at, word := range words(text) {
		if len(terms) == mostKept {
			break
		}
		if at-paused >= pauseBytes {
			paused = at
			pause()
		}
		if met[word] {
			continue
		}
		if len(met) < mostMet {
			met[word] = true
		}
		if t := term(word); !seen[t] {
			seen[t], terms = true, append(terms, t)
		}
	}
	return terms
}

var termEncoding = base32.NewEncoding("0123456789abcdefghijklmnopqrstuv")

func term(word string) string {
	sum := sha256.Sum256([]byte(word))
	return termEncoding.EncodeToString(sum[:5])
}

type class int

const (
	separator class = iota
	// A letter or a digit joins those around it.
	letter
	// A mark belongs to the character before it.
	mark
	// An unspaced character is of a script that does not set its words apart.
	unspaced
	// A symbol, such as an emoji, is a word by itself.
	symbol
)

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func isAlphanumeric(char byte) bool {
	return 'a' <= char|0x20 && char|0x20 <= 'z' || '0' <= char && char <= '9'
}

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		if isAlphanumeric(byte(r)) {
			return letter
		}
	case unicode.IsMark(r), r == 'ﾞ', r == 'ﾟ':
		return mark
	case unicode.IsLetter(r), unicode.IsNumber(r):
		if r == 'ー' || r == 'ｰ' || unicode.In(r, unspacedScripts...) {
			return unspaced
		}
		return letter
	case r != utf8.RuneError && unicode.Is(unicode.So, r):
		return symbol
	}
	return separator
}

// words yields a text's words, folded, each with its offset. Without a dictionary nobody knows where
// a word of an unspaced script ends, so each character counts as one, and so does each pair.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		previous := -1 // the offset of the last character, if it was unspaced
		for start := 0; start < len(text); {
			kind, end := cut(text, start)
			if kind == unspaced && previous >= 0 && !yield(previous, fold(text[previous:end])) {
				return
			}
			if kind != separator && kind != mark && !yield(start, fold(text[start:end])) {
				return
			}
			if previous = -1; kind == unspaced {
				previous = start
			}
			start = end
		}
	}
}

// cut returns the class of the character at start, and the end of the word that it begins.
func cut(text string, start int) (kind class, end int) {
	r, size := utf8.DecodeRuneInString(text[start:])
	for kind, end = classOf(r), start+size; kind != separator && end < len(text); end += size {
		if size = 1; kind == letter && isAlphanumeric(text[end]) {
			continue
		}
		r, size = utf8.DecodeRuneInString(text[end:])
		if next := classOf(r); next != mark && (next != letter || kind != letter) {
			break
		}
	}
	return kind, end
}

// fold takes away case, accents and width. Other marks stay, as many scripts write their vowels with them.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(word)))
}
