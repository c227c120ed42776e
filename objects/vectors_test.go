package objects

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

// These ids are the format. They were worked out apart from this package, with
// b3sum and the layouts in docs/format.md, and can never change.
var frozen = map[string]string{
	"empty file":     "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262",
	"small file":     "8e4c7c1b99dbfd50e7a95185fead5ee1448fa904a2fdd778eaf5f2dbfd629a99",
	"largest chunk":  "27af64d3b275b47d9f2b477b5ebeeb618b62901643b241192e98fbd9e57c5e5e",
	"smallest list":  "80ac3e18758bb15c8158d556b7ca7b0350b80f6fad5ff337e61d8e6e5e2d3103",
	"list of lists":  "fb0daadbeb79d4dd3c490f9ed1a89dab832510767cd021e271a06b612c8b09ff",
	"zeros":          "57d66ca95fde69e55656017ddccd3729a7342aea07019f2b9dca023d93bd6b58",
	"empty tree":     "276d1acabb8dc7cda6046f1252c86222e871ab266191caa5b8e75a3a7d35d698",
	"small tree":     "ed6bf3e3d7b82e29436b2132be8769d0ba1ef99dc9e5a07f7f364902425e3eef",
	"split tree":     "44f0258bf10400666ce5798c376ed0e7f3754644a9220538a56543585f4aa37a",
	"links":          "9ca8cc5bf4ef6b0f24e6609cb88fabfc7c694cd0fc6f32896e2e5affc9bb165c",
	"empty snapshot": "6d2e840d468a2424aad6bef8566aaab9a0fea63c558bc17440c71e774dcd5530",
	"snapshot":       "00635268fab63b547a065f0d6c26e933e5e412fc65a29010d29f2d796c62a690",
	"first commit":   "6b60a044bd52502d954cd4a211fc4ae189608b5db92035ce547d4a53f39d0bd4",
	"full commit":    "4dcffcfc79cce1b52f0b26023678801e93e95225930e43393a204f153befd4b7",
	"tag":            "11eb815b390f6d2c2d7dd6dfcefcd67e5419b869fd776e0c09efb637ce0380af",
}

func signature() Signature {
	return Signature{Name: "Test", Email: "test@example.com", When: time.Unix(1700000000, 123e6).In(time.FixedZone("", -12600))}
}

func fullCommit(ids map[string]ID) Commit {
	who := signature()
	return Commit{
		Snapshot: ids["snapshot"], Parents: []ID{ids["first commit"]}, Generation: CutGeneration, Shallow: true,
		Author: who, Committer: who, Message: "second\xff", Origin: Origin{"git", ids["small tree"]},
		Span: &Span{ID: "s1", Run: "build", Name: "make", Args: []string{"-j", "2"}, Dir: "dir", Status: SpanFailed, ExitCode: -1, Start: who.When, End: who.When.Add(time.Second)},
	}
}

// vectors stores an example of everything.
func vectors(t testing.TB, s *Memory) map[string]ID {
	data, who := stream(12<<20), signature()
	hello := assert.Must(WriteBytes(s, []byte("hello\n")))(t)
	ids := map[string]ID{
		"empty file":     assert.Must(WriteBytes(s, nil))(t).ID,
		"small file":     hello.ID,
		"largest chunk":  assert.Must(WriteBytes(s, data[:MaxChunk]))(t).ID,
		"smallest list":  assert.Must(WriteBytes(s, data[:MaxChunk+1]))(t).ID,
		"list of lists":  assert.Must(WriteBytes(s, data))(t).ID,
		"zeros":          assert.Must(WriteBytes(s, make([]byte, 1<<20)))(t).ID,
		"empty tree":     assert.Must(WriteTree(s, nil))(t),
		"split tree":     assert.Must(WriteTree(s, numbered(1000)))(t),
		"empty snapshot": EmptySnapshot().ID(),
	}
	files := assert.Must(WriteTree(s, []Entry{
		named("a", FileEntry(hello, 0o644)),
		named("b", FileEntry(hello, 0o666)),
		named("dir", DirEntry(EmptyTree(), 0o700)),
		named("link", SymlinkEntry(assert.Must(WriteBytes(s, []byte("a")))(t))),
		{Name: "mod", Type: Gitlink, Size: 20, ID: ID{1, 2, 3}},
		named("n\x80", FileEntry(hello, 0o775)),
	}))(t)
	keys := assert.Must(WriteTree(s, []Entry{named(assert.Must(KeyName(".a/b"))(t), FileEntry(hello, KeyMode))}))(t)
	ids["small tree"], ids["links"] = files, assert.Must(WriteLinks(s, files, Links{{"b", "a"}}))(t)
	ids["snapshot"] = assert.Must(WriteSnapshot(s, Snapshot{Files: files, Keys: keys, Links: ids["links"]}))(t)
	ids["first commit"] = assert.Must(WriteCommit(s, Commit{Snapshot: ids["snapshot"], Author: who, Committer: who, Message: "first"}))(t)
	ids["full commit"] = assert.Must(WriteCommit(s, fullCommit(ids)))(t)
	ids["tag"] = assert.Must(WriteTag(s, Tag{Kind: KindCommit, Target: ids["full commit"], Name: "v1", Tagger: who, Message: "note"}))(t)
	return ids
}

func TestFrozenIDs(t *testing.T) {
	s := NewMemory()
	ids := vectors(t, s)
	for _, name := range slices.Sorted(maps.Keys(frozen)) {
		if ids[name].String() != frozen[name] {
			t.Errorf("%s: %s, want %s", name, ids[name], frozen[name])
		}
	}
	want := fullCommit(ids)
	if got := assert.Must(ReadCommit(s, ids["full commit"]))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("the commit reads back as %+v", got)
	}
	if got := assert.Must(DecodeSpan(EncodeSpan(*want.Span)))(t); !reflect.DeepEqual(got, *want.Span) {
		t.Errorf("the span reads back as %+v", got)
	}
}

func TestFrozenCutPoints(t *testing.T) {
	s := NewMemory()
	want := []int{19512, 48514, 36769, 20886, 72847, 78789, 118462, 50572, 66457, 76613, 66858, 93691, 70631, 100699, 66423, 60853}
	if got := assert.Must(chunkSizes(s, assert.Must(WriteBytes(s, stream(1<<20)))(t)))(t); !slices.Equal(got, want) {
		t.Errorf("chunks %v, want %v", got, want)
	}
}

func TestNoFileCanPoseAsAnotherKind(t *testing.T) {
	data, seen := leafOf(file("a", "")), map[ID]bool{}
	for kind := KindChunk; kind.Valid(); kind++ {
		seen[Sum(kind, data)] = true
		seen[Sum(KindChunk, append([]byte("snap v1 "+kind.String()), data...))] = true
	}
	if len(seen) != 2*int(KindTag) {
		t.Errorf("%d distinct ids for %d kinds", len(seen), KindTag)
	}
	s := NewMemory()
	if _, err := ReadTree(s, assert.Must(WriteBytes(s, data))(t).ID); err == nil {
		t.Error("a file was read as a tree")
	}
}

func TestParseID(t *testing.T) {
	text := frozen["tag"]
	if got := assert.Must(ParseID(strings.ToUpper(text)))(t); got.String() != text {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{"", text[1:], text + "00", "g" + text[1:]} {
		if _, err := ParseID(bad); err == nil {
			t.Errorf("%q parses", bad)
		}
	}
}
