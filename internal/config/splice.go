package config

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// splice changes one key in valid TOML and no other byte. An empty value removes
// the key. It fails if the key's section is an inline table.
func splice(text, key, value string) (edited string, ok bool) {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	lineEnd := func(from int) int { return from + strings.IndexByte(text[from:], '\n') + 1 }
	section, name, _ := strings.Cut(key, ".")
	table := ""
	insertAt := -1
	spelling := name

	var p unstable.Parser
	for p.Reset([]byte(text)); p.NextExpression(); {
		e := p.Expression()
		found, keyEnd := dottedKey(e)
		if e.Kind != unstable.KeyValue {
			table = found + "."
			if found == section {
				insertAt = lineEnd(keyEnd)
				spelling = name
			}
			continue
		}
		start, end := int(e.Raw.Offset), int(e.Raw.Offset+e.Raw.Length)
		found = table + found
		switch {
		case found == key && value != "":
			valueStart := end - len(strings.TrimLeft(text[keyEnd:end], "= \t"))
			return text[:valueStart] + value + text[end:], true
		case found == key:
			if rest := text[end:lineEnd(end)]; strings.TrimSpace(rest) == "" {
				return strings.TrimRight(text[:start], " \t") + text[end+len(rest):], true
			}
			return text[:start] + strings.TrimLeft(text[end:], " \t"), true
		case found == section && e.Value().Kind == unstable.InlineTable:
			return "", false
		case strings.HasPrefix(found, section+"."):
			insertAt = lineEnd(end)
			spelling = strings.TrimPrefix(key, table)
		}
	}
	line := spelling + " = " + value + newline
	switch {
	case value == "":
		return text, true
	case insertAt >= 0:
		return text[:insertAt] + line + text[insertAt:], true
	case text != "":
		text += newline
	}
	return text + "[" + section + "]" + newline + line, true
}

// dottedKey returns the key of a table or a key-value pair in lower case, and where it ends.
func dottedKey(e *unstable.Node) (key string, end int) {
	var parts []string
	for it := e.Key(); it.Next(); {
		part := it.Node()
		parts = append(parts, string(part.Data))
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return strings.ToLower(strings.Join(parts, ".")), end
}
