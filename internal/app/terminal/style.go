package terminal

// Style is a way to show a text. The empty one is the terminal's own.
type Style string

// The styles, as parameters of "select graphic rendition".
const (
	Bold       Style = "1"
	Faint      Style = "2"
	Italic     Style = "3"
	Underlined Style = "4"
	Struck     Style = "9"
	Red        Style = "31"
	Green      Style = "32"
	Yellow     Style = "33"
	Magenta    Style = "35"
	Cyan       Style = "36"
)

// And returns both styles at once.
func (s Style) And(other Style) Style {
	if s == "" {
		return other
	}
	return s + ";" + other
}
