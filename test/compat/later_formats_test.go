package compat

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const testdata = "../../testdata/"

func TestMain(m *testing.M) {
	defer testenv.StopMinIO()
	m.Run()
}

func thaw(t *testing.T, folder string) string {
	path := t.TempDir()
	assert.NoError(t, os.CopyFS(path, os.DirFS(testdata+folder)))
	return path
}

func open(t *testing.T, location string) *repo.Store {
	s := assert.Must(repo.Open(location, options(t)))(t)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// hasIDs checks that a store is sound, and gives some revisions the ids of a frozen table.
func hasIDs(t *testing.T, s *repo.Store, format string, revisions ...string) {
	ctx := t.Context()
	assert.Equal(t, "soundness", assert.Must(s.Check(ctx, repo.CheckOptions{Full: true}))(t).OK(), true)
	want := map[string]string{}
	for line := range strings.Lines(testenv.ReadFile(t, testdata+format+"/ids")) {
		revision, ids, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[revision] = ids
	}
	for _, revision := range revisions {
		dir := t.TempDir()
		at := assert.Must(s.Checkout(ctx, revision, dir))(t).To
		hashed := assert.Must(s.Verify(ctx, dir, revision, repo.HashOptions{}))(t).CA
		assert.Equal(t, revision, at.Commit.String()+" "+hashed.String(), want[revision])
	}
}

// emptiedDir is the working directory of a frozen store and its checkpoints. An agent's last step has deleted all that it held.
func emptiedDir(t *testing.T, format string) *repo.Dir {
	o := options(t)
	store := layout.Store{Path: thaw(t, format+"/store")}
	folder := home.Folder{Path: o.Home}
	private := folder.PrivateStore(store).Path
	assert.NoError(t, os.CopyFS(private, os.DirFS(testdata+format+"/private")))
	assert.NoError(t, os.Chmod(private, 0o700))
	testenv.WriteFile(t, private+"/owner", store.Path)

	root := t.TempDir()
	workspace := assert.Must(os.ReadDir(store.Path + "/workspaces"))(t)[0].Name()
	pointer := home.Pointer{Store: rawjson.String(store.Path), Workspace: workspace, Identity: workdir.Identity(root), Path: rawjson.String(root)}
	assert.NoError(t, folder.FilePointer(root, pointer))
	d := assert.Must(repo.OpenDir(t.Context(), root, o))(t)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestALaterFormatOpensWholeWithItsCheckpoints(t *testing.T) {
	for format, key := range map[string]string{"format-2": "not-a-real-key-1234", "format-3": "***REMOVED***"} {
		t.Run(format, func(t *testing.T) {
			ctx := t.Context()
			d := emptiedDir(t, format)
			hasIDs(t, d.Store(), format, "main", "main~1", "main~2", "v1", "stash")
			read := func(name string) string { return testenv.ReadFile(t, filepath.Join(d.Root(), name)) }
			stat := func(name string) fs.FileInfo { return assert.Must(os.Stat(filepath.Join(d.Root(), name)))(t) }

			undone := assert.Must(d.Revert(ctx, repo.RevertOptions{Prompt: repo.LastPrompt}))(t)
			assert.Equal(t, "the last prompt", undone.Prompt.Text, "Clear it all out")
			assert.Equal(t, "settings", read("settings"), `key = "`+key+"\"\n")
			assert.Equal(t, ".env", read(".env"), "TOKEN=example\n")
			assert.Equal(t, "its mode", stat(".env").Mode(), 0o600)
			assert.Equal(t, "its time", stat(".env").ModTime().UTC(), time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC))
			assert.Equal(t, "the hard link", os.SameFile(stat("build/out"), stat("build/same")), true)
			assert.Equal(t, "git's history", testenv.Git(t, d.Root(), "log", "--format=%s"), "Start\n")

			// Two calls overlapped in the first prompt.
			assert.Must(d.Revert(ctx, repo.RevertOptions{Run: "claude", Prompt: 1}))(t)
			assert.Equal(t, "what one edited", read("page")[:2], "1\n")
			assert.Equal(t, "what the other built", read("build/out"), "built\n")
			assert.Must(d.Store().GC(ctx, repo.GCOptions{All: true}))(t)
			hasIDs(t, d.Store(), format, "v1")
		})
	}
}

func refusesWhatWasPurged(t *testing.T, s *repo.Store) {
	_, err := s.WriteFile(t.Context(), "main", "again", strings.NewReader("not a real certificate\n"), repo.PublishOptions{})
	assert.Equal(t, "the refusal", err != nil && strings.Contains(err.Error(), "purge"), true)
}

func TestAFormat3StoreRemembersItsPurges(t *testing.T) {
	refusesWhatWasPurged(t, open(t, thaw(t, "format-3/store")))
}

func TestAFormat3LazyCloneFetchesWhatItLacks(t *testing.T) {
	clone := thaw(t, "format-3/lazy")
	remotes := testenv.ReadFile(t, clone+"/remotes.json")
	testenv.WriteFile(t, clone+"/remotes.json", strings.Replace(remotes, "/srv/example/origin", thaw(t, "format-3/store"), 1))
	hasIDs(t, open(t, clone), "format-3", "main", "main~2", "v1")
}

// uploaded puts a frozen bucket's objects in a new one, and opens it.
func uploaded(t *testing.T, folder string) *repo.Store {
	b := testenv.Bucket(t)
	testenv.Setenv(t, b.Env())
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String(b.Config.Endpoint),
		Region:       b.Config.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(b.Config.AccessKey, b.Config.SecretKey, ""),
		UsePathStyle: true,
	})
	frozen := os.DirFS(testdata + folder)
	assert.NoError(t, fs.WalkDir(frozen, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := bytes.NewReader(assert.Must(fs.ReadFile(frozen, key))(t))
		_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: aws.String("site/" + key), Body: content})
		return err
	}))
	return open(t, b.URL+"/site")
}

func TestAFrozenBucketOpensWhole(t *testing.T) {
	first := uploaded(t, "bucket-1")
	hasIDs(t, first, "format-1", "main", "main~1", "main~2", "main^2", "idea")
	assert.Must(first.WriteFile(t.Context(), "main", "new", strings.NewReader("new"), repo.PublishOptions{}))(t)

	purged := uploaded(t, "format-3/bucket")
	hasIDs(t, purged, "format-3", "main", "main~1", "main~2", "v1")
	refusesWhatWasPurged(t, purged)
	_, err := purged.GC(t.Context(), repo.GCOptions{Retention: new(time.Hour)})
	assert.Equal(t, "its rules still bind", err != nil && strings.Contains(err.Error(), "keep history for 90d"), true)
}
