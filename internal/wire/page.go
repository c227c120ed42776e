package wire

import (
	"cmp"
	"context"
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

// modelBytes bounds a default page for a model. Even as base64, that is under 10,000 tokens.
const modelBytes = 13_000

type forModel struct{}

// ForModel marks the calls of a caller that pays for each token, and whose default pages must be small.
func ForModel(ctx context.Context) context.Context { return context.WithValue(ctx, forModel{}, true) }

func isForModel(ctx context.Context) bool { return ctx.Value(forModel{}) != nil }

// fit builds the reply for a page. If a model left the page's size open, it shortens the page until the reply is small.
func fit[Reply any](ctx context.Context, p Paging, build func(Paging) Reply) Reply {
	reply := build(p)
	if p.Limit != 0 || !isForModel(ctx) {
		return reply
	}
	for p.Limit = defaultItems; p.Limit > 1 && len(Encode(reply)) > modelBytes; {
		p.Limit = p.Limit * 3 / 4
		reply = build(p)
	}
	return reply
}

// Paging is the part of a request that picks a page of a list.
type Paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"how many items to skip"`
	Limit  int `json:"limit,omitempty" jsonschema:"the most items to return: 100 if absent, or fewer if that is too long for a model, and at most 10000"`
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

// firstOf is pageOf for a list that starts at the page's offset.
func firstOf[Item any](p Paging, rest []Item) []Item { return pageOf(Paging{Limit: p.Limit}, rest) }

// Range is the part of a request that picks a page of bytes.
type Range struct {
	Offset int64 `json:"offset,omitempty" jsonschema:"the byte to start at"`
	Length int64 `json:"length,omitempty" jsonschema:"the most bytes to return: 65536 if absent, or fewer for a model, and at most 4194304"`
}

// Content is a page of a file or value.
type Content struct {
	Size       int64  `json:"size"` // of the whole
	NextOffset *int64 `json:"next_offset"`
	Encoding   string `json:"encoding"`
	Content    string `json:"content"`
}

// page is read, with [fit]'s rule.
func (r Range) page(ctx context.Context, from *io.SectionReader) (Content, error) {
	if r.Length != 0 || !isForModel(ctx) {
		return r.read(from)
	}
	for r.Length = modelBytes; ; r.Length = r.Length * 7 / 8 {
		c, err := r.read(from)
		if err != nil || len(Encode(c)) <= modelBytes {
			return c, err
		}
	}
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
