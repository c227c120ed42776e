package revision

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Head is the Name of an expression that starts from the current commit.
const Head = "HEAD"

const maxLength = 4096

// Expr is a name, then at most one look into its reflog, then steps to parents.
type Expr struct {
	Name  string
	Back  *Back
	Steps []Step
}

// Back is a place in a reflog: a moment or, if At is zero, a number of moves ago.
type Back struct {
	Moves int
	At    time.Time
}

// Step goes to the numbered parent, Count times.
type Step struct{ Parent, Count int }

// SplitPath separates "REV:PATH". A colon inside @{...} does not count.
func SplitPath(text string) (rev, path string, found bool) {
	inBraces := false
	for i, c := range []byte(text) {
		switch {
		case c == '{' && i > 0 && text[i-1] == '@', c == '}':
			inBraces = c == '{'
		case c == ':' && !inBraces:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// Parse reads a revision. Ages count back from now, and dates are in its zone.
func Parse(text string, now time.Time) (Expr, error) {
	if len(text) > maxLength {
		return Expr{}, fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	end := strings.IndexAny(text+"~", "~^")
	if i := strings.Index(text[:end], "@{"); i >= 0 {
		end = i
	}
	e, rest := Expr{Name: text[:end]}, text[end:]
	if e.Name == "" || e.Name == "@" {
		e.Name = Head
	}
	if inner, ok := strings.CutPrefix(rest, "@{"); ok {
		if inner, rest, ok = strings.Cut(inner, "}"); !ok {
			return Expr{}, errors.New("its @{ is not closed")
		}
		back, err := parseBack(inner, now)
		if err != nil {
			return Expr{}, err
		}
		e.Back = &back
	}
	for rest != "" {
		operator := rest[0]
		digits, after := cutDigits(rest[1:])
		n, err := strconv.Atoi(digits)
		if digits == "" {
			n, err = 1, nil
		}
		switch {
		case err != nil || operator != '~' && operator != '^':
			return Expr{}, fmt.Errorf("%.40q is not ~N or ^N", rest)
		case operator == '~':
			e.Steps = append(e.Steps, Step{1, n})
		default:
			e.Steps = append(e.Steps, Step{n, min(n, 1)})
		}
		rest = after
	}
	return e, nil
}

func cutDigits(s string) (digits, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	return s[:len(s)-len(rest)], rest
}

func parseBack(text string, now time.Time) (Back, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339, "2006-01-02 15:04:05 -0700", time.RFC1123Z} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return Back{At: at}, nil
		}
	}
	digits, unit := cutDigits(strings.Replace(strings.ToLower(text), "yesterday", "1d", 1))
	n, err := strconv.ParseUint(digits, 10, 31)
	if err == nil && unit == "" {
		return Back{Moves: int(n)}, nil
	}
	var seconds int64
	switch strings.Trim(strings.TrimSuffix(unit, "ago"), ". ") {
	case "s", "second", "seconds":
		seconds = 1
	case "m", "min", "minute", "minutes":
		seconds = 60
	case "h", "hour", "hours":
		seconds = 3600
	case "d", "day", "days":
		seconds = 24 * 3600
	case "w", "week", "weeks":
		seconds = 7 * 24 * 3600
	case "month", "months":
		return Back{At: now.AddDate(0, -int(n), 0)}, err
	case "y", "year", "years":
		return Back{At: now.AddDate(-int(n), 0, 0)}, err
	}
	if err != nil || seconds == 0 {
		return Back{}, fmt.Errorf("%.40q is not a number of moves, an age or a date", text)
	}
	return Back{At: time.Unix(now.Unix()-int64(n)*seconds, int64(now.Nanosecond()))}, nil
}

// ParseTime reads a date or an age, as git log does. So a date with no time has the present time of day.
func ParseTime(text string, now time.Time) (time.Time, error) {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch word := strings.ToLower(text); {
	case word == "now" || word == "today":
		return now, nil
	case word == "midnight":
		return today, nil
	case strings.HasPrefix(word, "last "):
		text = "1" + word[len("last"):]
	}
	if seconds, err := strconv.ParseInt(strings.TrimPrefix(text, "@"), 10, 64); err == nil && seconds >= 1e8 {
		return time.Unix(seconds, 0), nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return time.Date(day.Year(), day.Month(), day.Day(), now.Hour(), now.Minute(), now.Second(), 0, now.Location()), nil
	}
	back, err := parseBack(text, now)
	if err != nil || back.At.IsZero() {
		return time.Time{}, errors.New(`it takes a date such as 2026-01-31 or "2026-01-31 09:00", or an age such as "2 weeks ago"`)
	}
	return back.At, nil
}
