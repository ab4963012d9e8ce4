package skills

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const plain = "---\nname: pdf\ndescription: Fills forms, é.\n---\nBody\n"

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func front(fields string) string { return "---\n" + fields + "\n---\nBody\n" }

var saved = map[string]struct{ text, name, description string }{
	"plain":           {plain, "pdf", "Fills forms, é."},
	"BOM and CRLF":    {"\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), "pdf", "Fills forms, é."},
	"CR":              {strings.ReplaceAll(plain, "\n", "\r"), "pdf", "Fills forms, é."},
	"UTF-16LE":        {utf16(plain, unicode.LittleEndian), "pdf", "Fills forms, é."},
	"UTF-16BE":        {utf16(plain, unicode.BigEndian), "pdf", "Fills forms, é."},
	"blank lines":     {"\n \n" + plain, "pdf", "Fills forms, é."},
	"all indented":    {"  " + strings.ReplaceAll(plain, "\n", "\n  "), "pdf", "Fills forms, é."},
	"trailing spaces": {strings.ReplaceAll(plain, "\n", " \t\n"), "pdf", "Fills forms, é."},
	"no last newline": {"---\nname: pdf\ndescription: d\n---", "pdf", "d"},
	"odd keys":        {front("Name : pdf\n DESCRIPTION:\td"), "pdf", "d"},
	"no space":        {front("name:pdf\ndescription:Use when: x"), "pdf", "Use when: x"},
	"colon":           {front("name: \"pdf\"\ndescription: a: b\n  and c\nmetadata:\n  name: other"), "pdf", "a: b and c"},
	"colon below":     {front("description:\n  Use when: x"), "folder", "Use when: x"},
	"unindented wrap": {front("description: one\ntwo\nname: pdf"), "pdf", "one two"},
	"folded":          {front("description: >-\n  one\n  two"), "folder", "one two"},
	"fence in value":  {front("description: |\n  one\n  ---\n  two\nname: pdf"), "pdf", "one\n---\ntwo"},
	"quoted":          {front(`description: "say \"hi\""`), "folder", `say "hi"`},
	"badly quoted":    {front(`description: 'it's good'`), "folder", "it's good"},
	"brackets":        {front("description: [beta] does x"), "folder", "[beta] does x"},
	"exclamation":     {front("description: !important thing"), "folder", "!important thing"},
	"colour codes":    {front("name: pdf\n\x1b[32mdescription: d\x1b[0m"), "pdf", "d"},
	"number":          {front("name: 007\ndescription: no"), "007", "no"},
	"alias":           {front("x: &a shared\ndescription: *a"), "folder", "shared"},
	"long":            {front("description: " + strings.Repeat("é", 50_000)), "folder", strings.Repeat("é", 50_000)},
	"nested name":     {front("metadata:\n  name: other"), "folder", "Body"},
	"empty fields":    {front("name:\ndescription:"), "folder", "Body"},
	"empty front":     {"---\n---\nBody", "folder", "Body"},
	"bare":            {"<!-- a\nb -->\n# Title\nTitle\n=====\n![x](y)\n```\ncode\n```\n\nThe first prose.\nMore.", "folder", "The first prose."},
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for name, c := range saved {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir, "folder/SKILL.md", c.text)
			found := Source{Dirs: []string{dir}}.Scan()
			require.Empty(t, found.Warnings)
			require.Equal(t, map[string]string{c.name: c.description}, described(found))
		})
	}
}

func aliasBomb() string {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%sx]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return front(bomb.String())
}

func nested(depth int) string { return "x: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestUnreadableFileIsSkippedWithItsPathAndCause(t *testing.T) {
	for _, c := range []struct{ text, cause string }{
		{"", "empty"},
		{"\x89PNG\r\n\x1a\n\x00\x00", "not text"},
		{"\x89\xfd\xfe\x80 \xc3(", "not text"},
		{"---\nname: a\nBody", "does not end"},
		{front(nested(200)), "limit of 200"},
		{front(nested(200_000)), "limit of 200"},
		{front("description: a: b\n" + nested(300)), "limit of 200"},
		{front("x: " + strings.Repeat("[", 300)), "limit of 200"},
		{front("a: &a [*a]"), "limit of 200"},
		{aliasBomb(), "aliases"},
		{front(strings.Repeat("k: a: b\n", 1001)), "too many values"},
		{front("name: " + strings.Repeat("n", 129)), "128 characters"},
		{plain + strings.Repeat("x", 1<<20), "limit of 1048576 bytes"},
	} {
		dir := t.TempDir()
		path := write(t, dir, "bad/SKILL.md", c.text)
		write(t, dir, "good/SKILL.md", front(nested(199)))
		found := Source{Dirs: []string{dir}}.Scan()
		require.Equal(t, map[string]string{"good": "Body"}, described(found), c.cause)
		require.Len(t, found.Warnings, 1)
		require.Contains(t, found.Warnings[0], path)
		require.Contains(t, found.Warnings[0], c.cause)
	}
}

func TestALegacyEncodingIsReadWithAWarning(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "menu/SKILL.md", front("description: caf\xe9"))
	found := Source{Dirs: []string{dir}}.Scan()
	require.Equal(t, map[string]string{"menu": "caf\uFFFD"}, described(found))
	require.Len(t, found.Warnings, 1)
	require.Contains(t, found.Warnings[0], "save it as UTF-8")
}

func FuzzFrontMatter(f *testing.F) {
	for name, c := range saved {
		if name != "long" {
			f.Add([]byte(c.text))
		}
	}
	f.Add([]byte(aliasBomb()))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := decode(data)
		if err != nil {
			return
		}
		doc, err := parse(text, 200)
		if err != nil {
			return
		}
		require.True(t, utf8.ValidString(doc.name+" "+doc.description+" "+doc.body))
		short := brief(doc.description, briefRunes)
		require.LessOrEqual(t, utf8.RuneCountInString(short), briefRunes)
		require.False(t, strings.ContainsAny(doc.name+short, "\n\r\x1b\x00\u2028\u0085"))
	})
}
