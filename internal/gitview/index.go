package gitview

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/gitcli"
)

// Index is the paths beneath a root that git tracks. They are relative to that root.
//
// A large checkout has megabytes of them, and nearly every command asks only whether the ignored paths are
// among them. So a small file, the summary, keeps the submodules and the paths that were last found not to be.
type Index struct {
	submodules []byte
	hasFiles   bool
	all        func() listing // It reads them on the first call. It is nil in the zero Index.

	summaryFile string // "" if the index may not be the present one.
	stamp       stamp
	absent      map[string]bool
}

func indexOf(l listing) Index {
	return Index{submodules: l.submodules, hasFiles: len(l.files) > 0, all: func() listing { return l }}
}

func (x Index) isEmpty() bool { return !x.hasFiles && len(x.submodules) == 0 }

// Submodules lists the folders that git tracks as other repositories, in order.
func (x Index) Submodules() []string { return gitcli.Fields(x.submodules) }

// Within lists the files at or beneath path.
func (x Index) Within(path string) []string {
	if !x.hasFiles || x.absent[path] {
		return nil
	}
	return x.all().within(path)
}

// Among returns those of some paths at or beneath which git tracks a file. It remembers the others for the next look.
func (x Index) Among(paths []string) []string {
	var tracked, absent []string
	hasLearnt := false
	for _, path := range paths {
		if len(x.Within(path)) > 0 {
			tracked = append(tracked, path)
			continue
		}
		absent = append(absent, path)
		hasLearnt = hasLearnt || x.hasFiles && !x.absent[path]
	}
	if hasLearnt {
		const spare = 1000 // Callers ask about slightly different paths.
		if len(x.absent) <= len(absent)+spare {
			absent = slices.AppendSeq(absent, maps.Keys(x.absent))
		}
		x.saveSummary(absent)
	}
	return tracked
}

// A summary is a listing whose files are the absent paths, and then a byte that is 1 if the index has any file.
func (x Index) saveSummary(absent []string) {
	summary := listing{submodules: x.submodules}
	slices.Sort(absent)
	for _, path := range slices.Compact(absent) {
		summary.files = append(append(summary.files, path...), 0)
	}
	var hasFiles byte
	if x.hasFiles {
		hasFiles = 1
	}
	save(x.summaryFile, append(summary.encode(x.stamp), hasFiles))
}

// loadSummary returns an Index that lacks only the function that reads it whole.
func loadSummary(file string) Index {
	data := load(file)
	if len(data) == 0 {
		return Index{}
	}
	last := len(data) - 1
	summary, s := decodeListing(data[:last])
	x := Index{submodules: summary.submodules, hasFiles: data[last] == 1, summaryFile: file, stamp: s, absent: map[string]bool{}}
	for _, path := range gitcli.Fields(summary.files) {
		x.absent[path] = true
	}
	return x
}

// indexOrLast returns the present index, unless there is trouble already or git gives some. Then it returns the last good one.
func (v Viewer) indexOrLast(ctx context.Context, checkout gitcli.Checkout, root string, trouble error) (Index, error) {
	if trouble != nil {
		last, _ := decodeListing(load(v.IndexFile))
		return indexOf(last), trouble
	}
	now := stampIndex(checkout, root)
	if x := loadSummary(v.SummaryFile); x.stamp == now {
		x.all = sync.OnceValue(func() listing {
			later, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			defer cancel()
			l, _ := v.listingOrLast(later, checkout, root, now) // It was listed before, so git is asked only if that copy is lost.
			return l
		})
		return x, nil
	}
	l, err := v.listingOrLast(ctx, checkout, root, now)
	x := indexOf(l)
	if err == nil {
		x.summaryFile = v.SummaryFile
		x.stamp = now
		x.saveSummary(nil)
	}
	return x, err
}

// listingOrLast lists the index that has a stamp. If git fails, it returns the last good listing too.
func (v Viewer) listingOrLast(ctx context.Context, checkout gitcli.Checkout, root string, now stamp) (listing, error) {
	last, lastStamp := decodeListing(load(v.IndexFile))
	if lastStamp == now {
		return last, nil
	}
	l, err := askIndex(ctx, checkout, root)
	if err != nil {
		return last, err
	}
	save(v.IndexFile, l.encode(now))
	return l, nil
}

func askIndex(ctx context.Context, checkout gitcli.Checkout, root string) (listing, error) {
	args := []string{"ls-files", "--stage", "-z"}
	prefix := ""
	if root != "" {
		prefix = root + "/"
		args = append(args, "--", ":(literal)"+prefix)
	}
	out, err := checkout.Repo().Run(ctx, nil, args...)
	if err != nil {
		return listing{}, err
	}
	var x listing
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
