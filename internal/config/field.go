package config

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// A field parses text into one member of Settings.
type field struct {
	allowed string
	set     func(texts []string) (stored any, ok bool)
}

func single(allowed string, set func(text string) (stored any, ok bool)) field {
	return field{allowed, func(texts []string) (any, bool) {
		if len(texts) != 1 {
			return nil, false
		}
		return set(texts[0])
	}}
}

func isLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func line(to *string) field {
	return single("one line of UTF-8 text", func(text string) (any, bool) {
		*to = text
		return text, isLine(text)
	})
}

// document refuses a relative path, whose meaning would change with the current directory.
func document(to *string) field {
	return single("a JSON object, or the absolute path of a file that holds one", func(text string) (any, bool) {
		*to = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
		return *to, utf8.ValidString(*to) && (*to == "" || filepath.IsAbs(*to) || (*to)[0] == '{')
	})
}

func list(to *[]string) field {
	return field{"a list of paths, each one line of UTF-8 text", func(texts []string) (any, bool) {
		*to = append([]string{}, texts...)
		return *to, !slices.ContainsFunc(texts, func(text string) bool { return text == "" || !isLine(text) })
	}}
}

func choice(to *string, options ...string) field {
	return single(strings.Join(options, " or "), func(text string) (any, bool) {
		*to = strings.ToLower(text)
		return *to, slices.Contains(options, *to)
	})
}

// boolean also takes git's other spellings.
func boolean(to *bool) field {
	return single("true or false", func(text string) (any, bool) {
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on", "0", "1"}, strings.ToLower(text))
		*to = i%2 == 1
		return *to, i >= 0
	})
}

// size reads auto as zero.
func size(to *int64) field {
	return single("auto, or a size such as 2GiB", func(text string) (any, bool) {
		if strings.EqualFold(text, "auto") {
			*to = 0
			return "auto", true
		}
		n, err := humanize.ParseBytes(text)
		*to = int64(n)
		return text, err == nil && *to > 0
	})
}

// ParseDuration reads a length of time as a setting spells it.
func ParseDuration(text string) (d time.Duration, err error) {
	f := duration(&d)
	if _, ok := f.set([]string{text}); !ok {
		return 0, errors.New("it takes " + f.allowed)
	}
	return d, nil
}

func duration(to *time.Duration) field {
	const day = 24 * time.Hour
	units := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
	return single("0, or a whole number and a unit (s, m, h, d or w) such as 30d", func(text string) (any, bool) {
		text = strings.ToLower(text)
		if text == "0" {
			text = "0s"
		}
		digits := strings.TrimRightFunc(text, unicode.IsLetter)
		unit, known := units[text[len(digits):]]
		n, err := strconv.ParseUint(digits, 10, 63)
		*to = time.Duration(n) * unit
		return text, known && err == nil && time.Duration(n) <= math.MaxInt64/unit
	})
}
