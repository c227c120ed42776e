package ui

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

const largestImage = 20 << 20

// imageTypes leaves out SVG, which can hold a script. That is shown as text.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/x-icon"}

func isImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico"}, strings.ToLower(path.Ext(name)))
}

func imageLink(e repo.Entry) *link {
	if e.Type != objects.File {
		return nil
	}
	return new(link{page: "image"}.With("id", e.ID.String()).With("size", strconv.FormatInt(e.Size, 10)))
}

// image sends content of the store's if its first bytes, and not its name, say that it is a picture. It cannot reach the checkpoints.
func (s *Server) image(w http.ResponseWriter, r *http.Request) {
	l := kernel.Of(s.dir.Store()).Ledger
	id, err := repo.ParseID(r.URL.Query().Get("id"))
	content := objects.OpenBlob(l.Objects(r.Context()), objects.Blob{ID: id, Size: int64(min(number(r, "size"), largestImage))})
	start := make([]byte, min(content.Size(), 512))
	if err := errors.Join(err, l.Gate.MayReadAll(r.Context())); err == nil {
		_, _ = content.ReadAt(start, 0) // What cannot be read is no picture.
	}
	kind := http.DetectContentType(start)
	if !slices.Contains(imageTypes, kind) {
		http.Error(w, "That is not a picture.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", kind)
	http.ServeContent(w, r, "", time.Time{}, content)
}
