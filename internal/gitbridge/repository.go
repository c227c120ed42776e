package gitbridge

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// Hash is a git object's id.
type Hash = plumbing.Hash

// IsHash reports whether text is a full git id.
func IsHash(text string) bool { return plumbing.IsHash(text) }

// ParseHash reads a full git id.
func ParseHash(text string) Hash { return plumbing.NewHash(text) }

// ErrNoRepository reports a path that is not a git repository.
var ErrNoRepository = errors.New("not a git repository")

// unsupported reports a repository that cannot be read for certain.
func unsupported(path, cause, advice string) error {
	return fault.New(fault.ErrFormat, "%s %s", path, cause).Advise("%s", advice)
}

// Repository is a git repository on disk. It is not safe for concurrent use.
type Repository struct {
	WorkTree string // "" if it is bare
	Config   *config.Config
	// Disk writes refs, and the packs of an [Exporter].
	Disk disk.Disk

	gitDir, commonDir string
	storages          []*filesystem.Storage // its own, then its alternates
}

// Open opens a checkout, a linked worktree, a submodule or a bare repository.
func Open(path string) (r *Repository, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	r = &Repository{gitDir: path, Config: config.New()}
	if link := filepath.Join(path, ".git"); exists(link) {
		r.WorkTree, r.gitDir = path, link
		if target, ok := strings.CutPrefix(readLine(link), "gitdir: "); ok {
			r.gitDir = from(path, target)
		}
	}
	r.commonDir = from(r.gitDir, readLine(filepath.Join(r.gitDir, "commondir")))
	if !exists(filepath.Join(r.gitDir, "HEAD")) || !exists(filepath.Join(r.commonDir, "objects")) {
		return nil, fault.New(errors.Join(fault.ErrNotFound, ErrNoRepository), "%s is %v", path, ErrNoRepository).
			Advise("name the top of a checkout, or a bare repository")
	}
	if err := r.readConfig(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the settings of %s: %w", path, err)
	}
	if r.WorkTree == "" && filepath.Base(path) == ".git" && !r.isBare() {
		r.WorkTree = filepath.Dir(path)
	}
	if err := r.checkFormat(path); err != nil {
		return nil, err
	}
	r.addStorage(filepath.Join(r.commonDir, "objects"), cache.NewObjectLRU(256*cache.MiByte), 0)
	return r, nil
}

func (r *Repository) readConfig() error {
	text, err := os.ReadFile(filepath.Join(r.commonDir, "config"))
	if err != nil {
		return err
	}
	return config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))).Decode(r.Config)
}

func (r *Repository) isBare() bool {
	return strings.EqualFold(r.Config.Section("core").Option("bare"), "true")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readLine returns a small file's text, or "" if there is none.
func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (r *Repository) checkFormat(path string) error {
	const reclone = "`git clone --mirror --ref-format=files` makes a copy that snap can use"
	if version := r.Config.Section("core").Option("repositoryformatversion"); version != "" && version != "0" && version != "1" {
		return unsupported(path, "has the unknown format version "+version, reclone)
	}
	for _, option := range r.Config.Section("extensions").Options {
		switch key, value := strings.ToLower(option.Key), strings.ToLower(option.Value); {
		case key == "objectformat" && value != "sha1":
			return unsupported(path, "names its objects with "+value+", and snap knows only git's SHA-1 ids",
				"`git fast-export --all`, piped to `git fast-import` in a new repository, makes a SHA-1 copy")
		case key == "refstorage" && value != "files":
			return unsupported(path, "keeps its refs in the "+value+" format",
				"`git refs migrate --ref-format=files` converts it")
		case !slices.Contains([]string{"objectformat", "refstorage", "worktreeconfig", "preciousobjects", "relativeworktrees", "partialclone", "noop", "noop-v1"}, key):
			return unsupported(path, "needs the extension "+option.Key, reclone)
		}
	}
	return nil
}

// checkComplete refuses a partial clone, whose missing objects only git can fetch.
func (r *Repository) checkComplete() error {
	partial := r.Config.Section("extensions").HasOption("partialclone")
	for _, remote := range r.Config.Section("remote").Subsections {
		partial = partial || strings.EqualFold(remote.Option("promisor"), "true")
	}
	if partial {
		return unsupported(cmp.Or(r.WorkTree, r.gitDir), "is a partial clone, and lacks some of its objects",
			"import from its remote, or from a clone made without --filter")
	}
	return nil
}

// addStorage follows alternates itself, because go-git reads their indexes again for every object.
func (r *Repository) addStorage(objectDir string, shared cache.Object, depth int) {
	options := filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 32 << 20}
	r.storages = append(r.storages, filesystem.NewStorageWithOptions(packNames{osfs.New(filepath.Dir(objectDir))}, shared, options))
	for line := range strings.Lines(readLine(filepath.Join(objectDir, "info", "alternates"))) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && depth < 5 {
			r.addStorage(from(objectDir, line), shared, depth+1)
		}
	}
}

// Close releases the open packs.
func (r *Repository) Close() {
	for _, s := range r.storages {
		_ = s.Close() // They were only read.
	}
}

// Has reports whether the repository holds an object.
func (r *Repository) Has(id Hash) bool {
	return slices.ContainsFunc(r.storages, func(s *filesystem.Storage) bool { return s.HasEncodedObject(id) == nil })
}

// open streams an object, and fails at its end unless the bytes match the id.
func (r *Repository) open(id Hash, want plumbing.ObjectType) (plumbing.EncodedObject, io.ReadCloser, error) {
	holder := r.storages[0]
	for i := len(r.storages) - 1; i > 0; i-- {
		if r.storages[i].HasEncodedObject(id) == nil {
			holder = r.storages[i]
		}
	}
	object, err := holder.EncodedObject(want, id)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		if err := r.checkComplete(); err != nil {
			return nil, nil, err
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading git object %s: %w", id, err)
	}
	content, err := object.Reader()
	if err != nil {
		return nil, nil, fmt.Errorf("reading git object %s: %w", id, err)
	}
	return object, &checkedReader{ReadCloser: content, sum: newHasher(object.Type(), object.Size()), id: id}, nil
}

type checkedReader struct {
	io.ReadCloser
	sum hash.Hash
	id  Hash
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && Hash(r.sum.Sum(nil)) != r.id {
		err = errors.New("its bytes do not match its id")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("git object %s is damaged: %w", r.id, err)
	}
	return n, err
}

// read returns the whole of a commit, tree or tag.
func (r *Repository) read(id Hash, want plumbing.ObjectType) ([]byte, error) {
	object, content, err := r.open(id, want)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if object.Size() > objects.MaxSize/2 {
		return nil, fmt.Errorf("git %s %s has %d bytes, over the limit of %d", want, id, object.Size(), objects.MaxSize/2)
	}
	data := bytes.NewBuffer(make([]byte, 0, object.Size()+bytes.MinRead))
	_, err = data.ReadFrom(content)
	return data.Bytes(), err
}

func (r *Repository) typeOf(id Hash) (plumbing.ObjectType, error) {
	object, content, err := r.open(id, plumbing.AnyObject)
	if err != nil {
		return 0, err
	}
	return object.Type(), content.Close()
}

func newHasher(kind plumbing.ObjectType, size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "%s %d\x00", kind, size)
	return h
}

func hashOf(kind plumbing.ObjectType, data []byte) Hash {
	h := newHasher(kind, int64(len(data)))
	h.Write(data)
	return Hash(h.Sum(nil))
}

// CreateBare makes a bare repository in a directory that is missing or empty. It and later writes go through d.
func CreateBare(d disk.Disk, path, branch string) (*Repository, error) {
	for _, dir := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags"} {
		if err := d.MkdirAll(filepath.Join(path, dir)); err != nil {
			return nil, err
		}
	}
	const settings = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
	if err := d.WriteFile(filepath.Join(path, "config"), []byte(settings)); err != nil {
		return nil, err
	}
	if err := d.WriteFile(filepath.Join(path, "HEAD"), []byte("ref: "+BranchPrefix+branch+"\n")); err != nil {
		return nil, err
	}
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	r.Disk = d
	return r, nil
}
