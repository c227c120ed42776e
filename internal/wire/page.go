package wire

import (
	"cmp"
	"encoding/base64"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	defaultItems = 100
	maxItems     = 10_000
	defaultBytes = 64 << 10
	maxBytes     = 4 << 20
)

// Paging is the part of a request that picks a page of a list.
type Paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"how many items to skip"`
	Limit  int `json:"limit,omitempty" jsonschema:"the most items to return: 100 if absent, and at most 10000"`
}

// Page says how a list goes on. NextOffset is null on the last page.
type Page struct {
	NextOffset *int `json:"next_offset"`
}

func (p Paging) check() error {
	if p.Offset < 0 || p.Offset > 1<<40 || p.Limit < 0 || p.Limit > maxItems {
		return badRequest("offset cannot be negative, and limit is from 1 to %d", maxItems)
	}
	return nil
}

func (p Paging) end() int { return p.Offset + cmp.Or(p.Limit, defaultItems) }

// of says whether a list of at least total items goes on past the page.
func (p Paging) of(total int) Page {
	if total > p.end() {
		return Page{new(p.end())}
	}
	return Page{}
}

func pageOf[Item any](p Paging, all []Item) []Item {
	if p.check() != nil {
		return nil
	}
	return all[min(p.Offset, len(all)):min(p.end(), len(all))]
}

// Range is the part of a request that picks a page of bytes.
type Range struct {
	Offset int64 `json:"offset,omitempty" jsonschema:"the byte to start at"`
	Length int64 `json:"length,omitempty" jsonschema:"the most bytes to return: 65536 if absent, and at most 4194304"`
}

// Content is a page of a file or value.
type Content struct {
	Size       int64  `json:"size"` // of the whole
	NextOffset *int64 `json:"next_offset"`
	Encoding   string `json:"encoding"`
	Content    string `json:"content"`
}

func (r Range) read(from *io.SectionReader) (Content, error) {
	if r.Offset < 0 || r.Length < 0 || r.Length > maxBytes {
		return Content{}, badRequest("offset cannot be negative, and length is from 1 to %d", maxBytes)
	}
	data := make([]byte, max(0, min(cmp.Or(r.Length, defaultBytes), from.Size()-r.Offset)))
	if _, err := io.ReadFull(io.NewSectionReader(from, r.Offset, int64(len(data))), data); err != nil {
		return Content{}, err
	}
	c := Content{Size: from.Size()}
	goesOn := r.Offset+int64(len(data)) < c.Size
	if text, ok := asText(data, goesOn); ok {
		data = text
		c.Encoding = "utf8"
		c.Content = string(text)
	} else {
		c.Encoding = "base64"
		c.Content = base64.StdEncoding.EncodeToString(data)
	}
	if goesOn {
		c.NextOffset = new(r.Offset + int64(len(data)))
	}
	return c, nil
}

// asText returns a page if it is UTF-8. If more follows, it leaves out a last character that the page's end cuts.
func asText(page []byte, goesOn bool) (text []byte, ok bool) {
	if utf8.Valid(page) {
		return page, true
	}
	for cut := 1; goesOn && cut < min(utf8.UTFMax, len(page)); cut++ {
		if text := page[:len(page)-cut]; utf8.Valid(text) {
			return text, true
		}
	}
	return nil, false
}

// decodeContent reads the field of a request that holds a file or value.
func decodeContent(field string, text *string, encoding string) (io.Reader, error) {
	if text == nil {
		return nil, badRequest("%s is required", field)
	}
	switch strings.ToLower(encoding) {
	case "", "utf8", "utf-8":
		return strings.NewReader(*text), nil
	case "base64":
		data, err := base64.StdEncoding.DecodeString(*text)
		if err != nil {
			return nil, badRequest("%s is not base64: %v", field, err)
		}
		return strings.NewReader(string(data)), nil
	}
	return nil, badRequest("the encoding is utf8 or base64, not %.40q", encoding)
}
