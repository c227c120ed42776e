package refs

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

func TestAReceiptReadsOnlyTheLogsThatMatter(t *testing.T) {
	dir := t.TempDir()
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	log := func(n int, requestID string) {
		t.Helper()
		f, ref := NewFolder(disk.Disk{}, dir, nil), Ref{Space: Labels, Name: fmt.Sprint("label", n)}
		head, err := f.Head(t.Context(), ref)
		succeed(err)
		succeed(f.Append(t.Context(), Entry{
			Ref: ref, Seq: head.Seq + 1, At: time.Unix(1, 0), Op: Push, RequestID: requestID,
			From: head.To, To: Target{Kind: objects.KindCommit, ID: objects.ID{1}},
		}))
	}
	// Each search is made as a new process would make it.
	expect := func(requestID, label string) {
		t.Helper()
		e, found, err := NewFolder(disk.Disk{}, dir, nil).Receipt(t.Context(), requestID)
		if err != nil || found != (label != "") || e.Ref.Name != label {
			t.Fatalf("%s: found %v in %q with the error %v, want %q", requestID, found, e.Ref.Name, err, label)
		}
	}
	for n := range 40 {
		log(n, fmt.Sprint("request", n))
	}
	expect("request7", "label7")

	f := NewFolder(disk.Disk{}, dir, nil)
	index, err := os.ReadFile(f.receiptsPath())
	succeed(err)
	index[len(index)/2]++
	succeed(os.WriteFile(f.receiptsPath(), index, 0o600))
	expect("request8", "label8")

	// A search that opened this log would fail, and nothing else shows that it has changed.
	path := f.path(fileOf(Ref{Space: Labels, Name: "label0"}))
	info, err := os.Stat(path)
	succeed(err)
	succeed(os.WriteFile(path, bytes.Repeat([]byte("x"), int(info.Size())), 0o600))
	succeed(os.Chtimes(path, time.Time{}, info.ModTime()))

	log(7, "later")
	log(40, "on a new label")
	expect("request7", "label7")
	expect("later", "label7")
	expect("on a new label", "label40")
	expect("never", "")
}
