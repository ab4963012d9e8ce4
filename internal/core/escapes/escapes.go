// Package escapes reads the insides of JSON strings.
package escapes

import (
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// PlainEnd finds the next quote, backslash or control character, eight bytes at a time.
func PlainEnd(text string, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		b := text[at : at+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A subtraction borrows at the first byte that is too small. Later marks may be false.
		if marks := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highs; marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// Next decodes the escape that starts the text, or a pair of surrogates. The size is zero if none does.
func Next(text string) (char rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if at := strings.IndexByte(`"\/bfnrt`, text[1]); at >= 0 {
		return rune("\"\\/\b\f\n\r\t"[at]), 2
	}
	if char = codeUnit(text); char < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(char) {
		if pair := utf16.DecodeRune(char, codeUnit(text[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return char, 6
}

// codeUnit returns the number in a \u escape that starts the text, or -1.
func codeUnit(text string) (unit rune) {
	if len(text) < 6 || text[:2] != `\u` {
		return -1
	}
	for _, digit := range []byte(text[2:6]) {
		switch lower := digit | 0x20; {
		case '0' <= digit && digit <= '9':
			unit = unit<<4 | rune(digit-'0')
		case 'a' <= lower && lower <= 'f':
			unit = unit<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// Decode decodes the inside of a string, up to any fault, in one allocation.
func Decode(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		at := PlainEnd(text, 0)
		plain.WriteString(text[:at])
		char, size := Next(text[at:])
		if size == 0 {
			return plain.String()
		}
		plain.WriteRune(char)
		text = text[at+size:]
	}
}
