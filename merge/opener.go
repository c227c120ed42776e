package merge

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/snap/snap/objects"
)

// Opener supplies a file's content or a symlink's target. old says which side
// of a change e is; the new side may be a working file that no store holds.
type Opener func(path string, e objects.Entry, old bool) (io.ReadCloser, error)

// StoreOpener reads both sides from r.
func StoreOpener(r objects.Reader) Opener {
	return func(_ string, e objects.Entry, _ bool) (io.ReadCloser, error) {
		return io.NopCloser(objects.OpenBlob(r, e.Blob())), nil
	}
}

// ReadText returns the content of e, or false if it fails [IsText]. Of a binary
// file it reads only the start. The zero Entry is empty text.
func (open Opener) ReadText(path string, e objects.Entry, old bool) ([]byte, bool, error) {
	if !e.Exists() || e.Size > MaxTextSize {
		return nil, !e.Exists(), nil
	}
	f, err := open(path, e, old)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	r := bufio.NewReaderSize(io.LimitReader(f, MaxTextSize+1), sniffSize)
	start, err := r.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if !IsText(start) {
		return nil, false, nil
	}
	data := bytes.NewBuffer(make([]byte, 0, e.Size+bytes.MinRead))
	if _, err := data.ReadFrom(r); err != nil || !IsText(data.Bytes()) {
		return nil, false, err
	}
	return data.Bytes(), true, nil
}

// ReadTexts reads some files, if all are text. One that is missing is empty.
func ReadTexts(r objects.Reader, entries ...objects.Entry) (texts [][]byte, isText bool, err error) {
	for _, e := range entries {
		if e.Exists() && e.Type != objects.File {
			return nil, false, nil
		}
		text, isText, err := StoreOpener(r).ReadText("", e, true)
		if err != nil || !isText {
			return nil, false, err
		}
		texts = append(texts, text)
	}
	return texts, true, nil
}
