package gitview

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/gitcli"
)

// Index is the paths beneath a root that git tracks. They are relative to that root.
type Index struct {
	// Both are sorted, and each path ends with a NUL. They are searched as they are, since a large checkout has megabytes of them.
	files, submodules []byte
}

func (x Index) isEmpty() bool { return len(x.files)+len(x.submodules) == 0 }

// Submodules lists the folders that git tracks as other repositories, in order.
func (x Index) Submodules() []string { return gitcli.Fields(x.submodules) }

// Within lists the files at or beneath path.
func (x Index) Within(path string) []string {
	if bytes.HasPrefix(x.from(path), []byte(path+"\x00")) {
		return []string{path}
	}
	// The byte after a slash is a zero.
	start, end := x.from(path+"/"), x.from(path+"0")
	return gitcli.Fields(start[:len(start)-len(end)])
}

// from returns the files that do not sort before path.
func (x Index) from(path string) []byte {
	low, high := 0, len(x.files)
	for low < high {
		start := low + bytes.LastIndexByte(x.files[low:(low+high)/2], 0) + 1
		end := start + bytes.IndexByte(x.files[start:], 0)
		if string(x.files[start:end]) < path {
			low = end + 1
		} else {
			high = start
		}
	}
	return x.files[low:]
}

// encode puts a stamp before the submodules, and an empty path between those and the files.
func (x Index) encode(s stamp) []byte { return slices.Concat(s[:], x.submodules, []byte{0}, x.files) }

func decodeIndex(data []byte) (x Index, s stamp) {
	if len(data) <= len(s) {
		return Index{}, stamp{}
	}
	data = data[copy(s[:], data):]
	end := 0
	if data[0] != 0 {
		end = bytes.Index(data, []byte{0, 0}) + 1
	}
	return Index{submodules: data[:end], files: data[end+1:]}, s
}

// indexOrLast returns the present index, unless there is trouble already or git gives some. Then it returns the last good one.
func (v Viewer) indexOrLast(ctx context.Context, checkout gitcli.Checkout, root string, trouble error) (Index, error) {
	last, lastStamp := decodeIndex(load(v.IndexFile))
	if trouble != nil {
		return last, trouble
	}
	before := stampIndex(checkout, root)
	if before == lastStamp {
		return last, nil
	}
	now, err := askIndex(ctx, checkout, root)
	if err != nil {
		return last, err
	}
	save(v.IndexFile, now.encode(before))
	return now, nil
}

func askIndex(ctx context.Context, checkout gitcli.Checkout, root string) (Index, error) {
	args := []string{"ls-files", "--stage", "-z"}
	prefix := ""
	if root != "" {
		prefix = root + "/"
		args = append(args, "--", ":(literal)"+prefix)
	}
	out, err := checkout.Repo().Run(ctx, nil, args...)
	if err != nil {
		return Index{}, err
	}
	var x Index
	previous := "" // A path in conflict is listed once for each side.
	for _, entry := range gitcli.Fields(out) {
		_, path, _ := strings.Cut(entry, "\t")
		path, inside := strings.CutPrefix(path, prefix)
		if !inside || path == previous || !filepath.IsLocal(path) || filepath.Clean(path) != path {
			continue
		}
		previous = path
		list := &x.files
		if strings.HasPrefix(entry, "160000 ") {
			list = &x.submodules
		}
		*list = append(append(*list, path...), 0)
	}
	return x, nil
}

func indexPath(checkout gitcli.Checkout) string { return filepath.Join(checkout.GitDir, "index") }

// stampIndex digests the index's status and its last bytes. Those are its checksum, which tells two quick writes apart.
func stampIndex(checkout gitcli.Checkout, root string) stamp {
	text := fmt.Appendf(nil, "%q %q", checkout.GitDir, root)
	f, err := os.OpenFile(indexPath(checkout), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return stampOf(append(text, err.Error()...))
	}
	defer f.Close()
	var st unix.Stat_t
	var checksum [32]byte
	if unix.Fstat(int(f.Fd()), &st) == nil {
		_, _ = f.ReadAt(checksum[:], max(0, st.Size-int64(len(checksum)))) // git refuses one that is cut short.
	}
	return stampOf(fmt.Append(text, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano(), checksum))
}
