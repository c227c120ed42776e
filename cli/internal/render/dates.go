package render

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Dates is how times are shown. The zero Dates is git's default.
type Dates struct {
	Now   time.Time
	style string
}

var dateLayouts = map[string]string{
	"":           "Mon Jan 2 15:04:05 2006 -0700",
	"default":    "Mon Jan 2 15:04:05 2006 -0700",
	"local":      "Mon Jan 2 15:04:05 2006",
	"iso":        "2006-01-02 15:04:05 -0700",
	"iso-strict": time.RFC3339,
	"rfc":        "Mon, 2 Jan 2006 15:04:05 -0700",
	"short":      time.DateOnly,
}

// Set chooses a style by git's name for it.
func (d *Dates) Set(style string) error {
	d.style = strings.NewReplacer("8601", "", "2822", "").Replace(strings.ToLower(style))
	if dateLayouts[d.style] == "" && d.style != "unix" && d.style != "relative" {
		return errors.New("it takes default, iso, iso-strict, rfc, short, relative, local or unix")
	}
	return nil
}

func (d Dates) spell(t time.Time) string {
	switch d.style {
	case "unix":
		return strconv.FormatInt(t.Unix(), 10)
	case "relative":
		return humanize.RelTime(t, d.Now, "ago", "from now")
	case "local":
		t = t.In(d.Now.Location())
	}
	return t.Format(dateLayouts[d.style])
}
