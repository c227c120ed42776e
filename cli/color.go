package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// colorMode is the value of --color.
type colorMode string

func colorModes() []string { return []string{"auto", "always", "never"} }

func (m *colorMode) String() string { return string(*m) }
func (m *colorMode) Type() string   { return "when" }

func (m *colorMode) Set(text string) error {
	*m = colorMode(strings.ToLower(text))
	if !slices.Contains(colorModes(), string(*m)) {
		return errors.New("it takes auto, always or never")
	}
	return nil
}

func (a *app) applyColor() {
	welcome := a.color != "never" && a.getenv("NO_COLOR") == "" && a.getenv("TERM") != "dumb"
	for _, o := range [...]*output{a.out, a.err} {
		o.palette = nil
		if a.color == "always" || welcome && o.terminal {
			o.palette = newPalette()
		}
	}
}

// style is a look. The colours are the terminal's own first six, which suit any background.
type style int

const (
	plain style = iota
	red
	green
	yellow
	blue
	magenta
	cyan
	bold
	faint
	styles
)

// palette holds the codes around each style, so that painting a line is two copies.
type palette [styles]struct{ before, after string }

func newPalette() *palette {
	// Naming the profile keeps lipgloss from asking the terminal anything.
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	var p palette
	for s := red; s < styles; s++ {
		look := renderer.NewStyle().Bold(s == bold).Faint(s == faint)
		if s <= cyan {
			look = look.Foreground(lipgloss.ANSIColor(s))
		}
		p[s].before, p[s].after, _ = strings.Cut(look.Render("x"), "x")
	}
	return &p
}

// painted is text that is ready for its output: escaped, and perhaps coloured.
type painted string

func (o *output) paint(s style, text string) painted {
	if o.terminal {
		text = escapeControls(text)
	}
	if o.palette == nil || text == "" {
		return painted(text)
	}
	return painted(o.palette[s].before + text + o.palette[s].after)
}

// pad fills text out to a number of columns.
func pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-lipgloss.Width(text)))
}
