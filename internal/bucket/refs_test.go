package bucket

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

func spillEarly(t *testing.T) {
	set(t, &spillAbove, 4)
	set(t, &keepRecent, 1)
}

func keys(t *testing.T, b *Bucket, dir string) (names []string) {
	t.Helper()
	assert.NoError(t, b.list(t.Context(), dir, func(name string, _ types.Object) { names = append(names, name) }))
	return names
}

// TestRefsAgreeWithAFolder plays one history, with spills and expiries, into both kinds of store.
func TestRefsAgreeWithAFolder(t *testing.T) {
	spillEarly(t)
	a, _, b := pair(t)
	ctx, folder := t.Context(), refs.NewFolder(disk.Disk{}, t.TempDir(), func(warning string) { t.Error(warning) })
	all := []refs.Ref{label("main"), label("idle"), label("gone"), {Space: refs.Tags, Name: "main"}, {Space: refs.System, Name: "results"}, {Space: refs.System, Name: "spared"}}
	var ids []string
	play := func(from, to int, among []refs.Ref) {
		for n := from; n < to; n++ {
			ref := among[n%len(among)]
			head, err := folder.Head(ctx, ref)
			assert.NoError(t, err)
			e := after(head, ref, n)
			if ref.Name == "gone" && e.Seq == 3 {
				e.Op, e.To = refs.Delete, refs.Target{}
			}
			assert.NoError(t, folder.Append(ctx, e))
			assert.NoError(t, appendAfresh(ctx, []*Bucket{a, a, b}[n%3], e))
			ids = append(ids, e.RequestID)
		}
	}
	describe := func(s refs.Store) string {
		var out strings.Builder
		for _, ref := range all {
			fmt.Fprintln(&out, logOf(t, s, ref))
			fmt.Fprint(&out, fmt.Sprintln(s.Head(ctx, ref)), fmt.Sprintln(s.List(ctx, ref.Space)))
		}
		for _, id := range append(ids, "", "unknown") {
			fmt.Fprint(&out, fmt.Sprintln(s.Receipt(ctx, id)))
		}
		return out.String() + fmt.Sprintln(s.Horizon(ctx)) + fmt.Sprintln(s.List(ctx, "other"))
	}
	agree := func() {
		t.Helper()
		got, want := describe(b.Refs()), describe(folder)
		if got != want {
			t.Fatalf("the bucket has\n%s\nand the folder\n%s", got, want)
		}
	}
	play(0, 18, all)
	play(18, 28, all[:1])
	agree()
	for i, x := range []refs.Expiry{{}, {Until: minute(21), Spare: all[5:]}, {Until: minute(100)}} {
		got, err := a.Refs().Expire(ctx, x)
		assert.NoError(t, err)
		want, err := folder.Expire(ctx, x)
		if got != want || err != nil {
			t.Fatalf("%d entries expired, want %d (%v)", got, want, err)
		}
		agree()
		held := keys(t, a, segmentDir)
		named := a.latest.Load().segments
		if len(held) != len(named) {
			t.Fatalf("the bucket holds %v, and the state names %v", held, named)
		}
		play(30+6*i, 36+6*i, all[:i+1])
	}
	agree()
}

func TestSegmentsAreReadOnlyWhenNeeded(t *testing.T) {
	spillEarly(t)
	b, p, direct := pair(t)
	idle := move(t, direct, label("idle"), 0)
	for n := 1; n <= 13; n++ {
		move(t, direct, label("main"), n)
	}
	costs := func(want int64) {
		t.Helper()
		if got := p.Take().Requests; got != want {
			t.Errorf("%d requests, want %d", got, want)
		}
	}
	wantLog(t, b, idle.Ref, idle)
	costs(2)
	for _, err := range b.Refs().Log(t.Context(), label("main")) {
		assert.NoError(t, err)
		break
	}
	costs(1)
	for _, want := range []int64{4, 1} {
		_, _, err := b.Refs().Receipt(t.Context(), "unknown")
		assert.NoError(t, err)
		costs(want)
	}
}

func TestAppendRefuses(t *testing.T) {
	a, _, b := pair(t)
	first := move(t, a, label("main"), 1)
	reused, long := after(refs.Entry{}, label("other"), 2), after(first, first.Ref, 3)
	reused.RequestID, long.Message = first.RequestID, strings.Repeat("x", refs.MaxMessage+1)
	for _, e := range []refs.Entry{first, after(refs.Entry{}, first.Ref, 2), after(refs.Entry{Seq: 1}, first.Ref, 2), reused} {
		if err := b.Refs().Append(t.Context(), e); !errors.Is(err, refs.ErrRaced) {
			t.Errorf("%v: %v", e, err)
		}
	}
	assert.Refused(t, b.Refs().Append(t.Context(), long), fault.ErrInvalid)
	assert.NoError(t, a.Packs().Fence(t.Context(), nil, true))
	next := after(first, first.Ref, 4)
	if err := b.Refs().Append(t.Context(), next); !errors.Is(err, refs.ErrCollected) {
		t.Errorf("after a sweep: %v", err)
	}
	current := next
	current.Epoch = 1
	assert.NoError(t, b.Refs().Append(t.Context(), current))
	wantLog(t, b, first.Ref, next, first)
}

func TestOneWinnerEachRound(t *testing.T) {
	spillEarly(t)
	at := testenv.Bucket(t)
	var clients [3]*Bucket
	var errs [3]error
	var wg sync.WaitGroup
	for i := range clients {
		wg.Go(func() { clients[i], errs[i] = Create(t.Context(), at.URL, at.Config) })
	}
	wg.Wait()
	assert.NoError(t, errors.Join(errs[:]...))
	var won []refs.Entry
	var head refs.Entry
	for round := range 30 {
		var moves [3]refs.Entry
		for i, b := range clients {
			moves[i] = after(head, label("main"), 3*round+i)
			wg.Go(func() { errs[i] = appendAfresh(t.Context(), b, moves[i]) })
			if round%5 == 0 { // Neither another ref's move nor an expiry is a race.
				wg.Go(func() {
					err := appendAfresh(t.Context(), b, after(refs.Entry{}, label(fmt.Sprint("own-", round, "-", i)), 0))
					if _, expiring := b.Refs().Expire(t.Context(), refs.Expiry{}); err != nil || expiring != nil {
						t.Error(err, expiring)
					}
				})
			}
		}
		wg.Wait()
		for i, err := range errs {
			if err == nil {
				head, won = moves[i], slices.Insert(won, 0, moves[i])
			} else if !errors.Is(err, refs.ErrRaced) {
				t.Fatal(err)
			}
		}
		if len(won) != round+1 {
			t.Fatalf("round %d: %v", round, errs)
		}
	}
	for _, b := range clients {
		wantLog(t, b, label("main"), won...)
		if heads, err := b.Refs().List(t.Context(), refs.Labels); len(heads) != 1+6*3 {
			t.Errorf("%d labels: %v", len(heads), err)
		}
		assert.NoError(t, b.Close())
	}
}

func TestLostReply(t *testing.T) {
	for _, others := range []int{0, 2, maxWrites + 1} {
		for _, wins := range []bool{true, false} {
			t.Run(fmt.Sprint(others, " writes follow, wins ", wins), func(t *testing.T) {
				b, p, direct := pair(t)
				move(t, direct, label("other"), 0)
				_, err := b.read(t.Context())
				assert.NoError(t, err)
				e := after(refs.Entry{}, label("main"), 1)
				winner, want := e, error(nil)
				if !wins {
					winner, want = move(t, direct, e.Ref, 2), refs.ErrRaced
				}
				spoil(p, http.MethodPut, 1, minio.Fault{DropReply: true, After: func() {
					for range others {
						if err := direct.Packs().Fence(t.Context(), []string{fmt.Sprint(newToken())}, false); err != nil {
							t.Error(err)
						}
					}
				}})
				if err := b.Refs().Append(t.Context(), e); !errors.Is(err, want) {
					t.Fatalf("got %v, want %v", err, want)
				}
				wantLog(t, direct, e.Ref, winner)
			})
		}
	}
}

func TestFailedWrites(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	b, p, direct := pair(t)
	ctx := t.Context()
	spoil(p, http.MethodPut, 3, minio.Fault{Status: http.StatusConflict})
	first := move(t, b, label("main"), 1)

	second := after(first, first.Ref, 2)
	for status, uncertain := range map[int]bool{http.StatusForbidden: false, http.StatusInternalServerError: true} {
		spoil(p, http.MethodPut, 1, minio.Fault{Status: status})
		if err := b.Refs().Append(ctx, second); err == nil || errors.Is(err, refs.ErrUncertain) != uncertain {
			t.Errorf("after a %d: %v", status, err)
		}
	}
	p.SetFault(func(*http.Request) minio.Fault { return minio.Fault{DropReply: true} })
	if err := b.Refs().Append(ctx, second); !errors.Is(err, refs.ErrUncertain) {
		t.Errorf("with no replies: %v", err)
	}
	wantLog(t, direct, first.Ref, second, first)

	assert.NoError(t, p.Close())
	if err := b.Refs().Append(ctx, after(refs.Entry{}, label("other"), 3)); err == nil || errors.Is(err, refs.ErrUncertain) {
		t.Errorf("with nothing sent: %v", err)
	}
}

func TestExpiryBesideOthers(t *testing.T) {
	spillEarly(t)
	b, p, direct := pair(t)
	ctx, main := t.Context(), label("main")
	var log []refs.Entry
	grow := func(n int) {
		for range n {
			log = slices.Insert(log, 0, move(t, direct, main, len(log)+1))
		}
	}
	grow(10)

	// A reader is between segments when the older one is replaced.
	var got []refs.Entry
	for e, err := range b.Refs().Log(ctx, main) {
		assert.NoError(t, err)
		got = append(got, e)
		if e.Seq == 6 {
			_, err := direct.Refs().Expire(ctx, refs.Expiry{Until: minute(2)})
			assert.NoError(t, err)
		}
	}
	if !slices.Equal(got, log[:8]) {
		t.Fatalf("read %v", got)
	}

	// A writer spills while an expiry is about to land, and another has yet to name its segment.
	var raced atomic.Bool
	p.SetFault(func(r *http.Request) minio.Fault {
		if r.Header.Get("If-Match") != "" && !raced.Swap(true) {
			grow(4)
		}
		return minio.Fault{}
	})
	orphan, err := direct.writeSegment(ctx, 1, log)
	assert.NoError(t, err)
	pending, err := direct.writeSegment(ctx, 2, log)
	assert.NoError(t, err)
	if n, err := b.Refs().Expire(ctx, refs.Expiry{Until: minute(5)}); n != 3 || err != nil {
		t.Fatalf("%d expired: %v", n, err)
	}
	wantLog(t, direct, main, log[:9]...)
	for seg, stays := range map[segment]bool{orphan: false, pending: true} {
		if slices.Contains(keys(t, b, segmentDir), strings.TrimPrefix(seg.key(), segmentDir)) != stays {
			t.Errorf("%s should stay: %t", seg.key(), stays)
		}
	}

	assert.NoError(t, b.remove(ctx, b.latest.Load().segments[0].key()))
	if _, _, err := b.Refs().Receipt(ctx, "unknown"); !errors.Is(err, ErrDamaged) {
		t.Errorf("with a segment missing: %v", err)
	}
}

func TestExpiryNeverRevivesAnEarlierHead(t *testing.T) {
	b := create(t, testenv.Bucket(t))
	first := move(t, b, label("main"), 10)
	gone := after(first, first.Ref, 1) // by a slow clock
	gone.Op, gone.To = refs.Delete, refs.Target{}
	assert.NoError(t, b.Refs().Append(t.Context(), gone))
	_, err := b.Refs().Expire(t.Context(), refs.Expiry{Until: minute(5)})
	assert.NoError(t, err)
	gone.From = refs.Target{}
	wantLog(t, b, first.Ref, gone, first)
}

func TestAReaderDoesNotShareAnEarlierRequest(t *testing.T) {
	b, p, direct := pair(t)
	answered, release := make(chan struct{}), make(chan struct{})
	spoil(p, http.MethodGet, 1, minio.Fault{After: func() { close(answered); <-release }})
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = b.read(t.Context()) })
	<-answered
	e := move(t, direct, label("main"), 1)
	for range 8 {
		wg.Go(func() {
			if head, err := b.Refs().Head(t.Context(), e.Ref); head != e {
				t.Errorf("read %v: %v", head, err)
			}
		})
	}
	move(t, direct, label("other"), 2) // The readers queue meanwhile.
	close(release)
	wg.Wait()
}
