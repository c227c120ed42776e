package ignore

import "strings"

// A class is a set of bytes.
type class struct {
	bits   [4]uint64
	invert bool
}

var anyByte = class{invert: true}

func (s *class) has(c byte) bool {
	return (s.bits[c/64]>>(c%64)&1 == 1) != s.invert
}

func (s *class) add(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s.bits[c/64] |= 1 << (c % 64)
	}
}

// addRange adds a range. With fold, each capital in it brings its small letter. As in git, a single member does not.
func (s *class) addRange(low, high byte, fold bool) {
	s.add(low, high)
	if fold && low <= 'Z' && high >= 'A' {
		s.add(lower(max(low, 'A')), lower(min(high, 'Z')))
	}
}

// parseClass reads what follows a "[", and returns the class and the text
// after its "]". The class is nil if it is malformed.
func parseClass(text string, fold bool) (*class, string) {
	set := new(class)
	if text != "" && (text[0] == '!' || text[0] == '^') {
		set.invert = true
		text = text[1:]
	}
	var low byte // The previous member, if a range may start from it.
	for first := true; text != ""; first = false {
		if text[0] == ']' && !first {
			return set, text[1:]
		}
		if name, rest, ok := cutClassName(text); ok {
			ranges := namedRanges(name)
			if ranges == "" {
				break
			}
			for i := 0; i < len(ranges); i += 2 {
				set.addRange(ranges[i], ranges[i+1], fold)
			}
			low = 0
			text = rest
			continue
		}
		isRange := text[0] == '-' && low != 0 && len(text) > 1 && text[1] != ']'
		if isRange {
			text = text[1:]
		}
		text = strings.TrimPrefix(text, `\`)
		if text == "" {
			break
		}
		if isRange {
			set.addRange(low, text[0], fold)
			low = 0
		} else {
			low = text[0]
			set.add(low, low)
		}
		text = text[1:]
	}
	return nil, ""
}

// cutClassName takes a leading [:name:] off text.
func cutClassName(text string) (name, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, "[:"); !ok {
		return "", "", false
	}
	name, rest, closed := strings.Cut(text, "]")
	name, ok = strings.CutSuffix(name, ":")
	return name, rest, ok && closed
}

// namedRanges gives a POSIX class as pairs of first and last byte.
func namedRanges(name string) string {
	switch name {
	case "alnum":
		return "09AZaz"
	case "alpha":
		return "AZaz"
	case "blank":
		return "\t\t  "
	case "cntrl":
		return "\x00\x1f\x7f\x7f"
	case "digit":
		return "09"
	case "graph":
		return "!~"
	case "lower":
		return "az"
	case "print":
		return " ~"
	case "punct":
		return "!/:@[`{~"
	case "space": // Git leaves out vertical tab and form feed.
		return "\t\n\r\r  "
	case "upper":
		return "AZ"
	case "xdigit":
		return "09AFaf"
	}
	return ""
}
