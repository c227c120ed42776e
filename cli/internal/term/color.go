package term

import (
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Style is a colour or a weight. The colours are the terminal's own first six, which suit any background.
type Style int

// The styles. The colours are in the order of their ANSI codes.
const (
	Plain Style = iota
	Red
	Green
	Yellow
	Blue
	Magenta
	Cyan
	Bold
	Faint
	styles
)

// palette holds the codes around each style, so that painting a line is two copies.
type palette [styles]struct{ before, after string }

func newPalette() *palette {
	// Naming the profile keeps lipgloss from asking the terminal anything.
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	var p palette
	for s := Red; s < styles; s++ {
		look := renderer.NewStyle().Bold(s == Bold).Faint(s == Faint)
		if s <= Cyan {
			look = look.Foreground(lipgloss.ANSIColor(s))
		}
		p[s].before, p[s].after, _ = strings.Cut(look.Render("x"), "x")
	}
	return &p
}

// Painted is text that is ready for its output: escaped, and perhaps coloured.
type Painted string

// Paint escapes text if o is a terminal, and colours it if colour is on.
func (o *Output) Paint(s Style, text string) Painted {
	if o.Terminal {
		text = EscapeControls(text)
	}
	if o.palette == nil || text == "" {
		return Painted(text)
	}
	return Painted(o.palette[s].before + text + o.palette[s].after)
}

// Pad fills text out to a number of columns.
func Pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-lipgloss.Width(text)))
}

// SetColor turns colour on or off.
func (o *Output) SetColor(on bool) {
	o.palette = nil
	if on {
		o.palette = newPalette()
	}
}

// HasColor reports whether painting adds colour.
func (o *Output) HasColor() bool { return o.palette != nil }
