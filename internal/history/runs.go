package history

import (
	"errors"

	"github.com/snap/snap/objects"
)

// Run sums up the spans of one run.
type Run struct {
	Name         string
	Status       objects.SpanStatus
	Start, End   int64 // in milliseconds since 1970
	Spans, Files int
}

const selectRuns = "SELECT name, status, started, ended, spans, files FROM "

func (r *Run) fields() []any { return []any{&r.Name, &r.Status, &r.Start, &r.End, &r.Spans, &r.Files} }

// Runs lists the runs, the last to start first, and at most limit of them if that is positive.
func (x *Index) Runs(limit int) ([]Run, error) {
	if limit <= 0 {
		limit = -1
	}
	const order = " ORDER BY started DESC, n DESC"
	return list(x, selectRuns+"(SELECT * FROM _runs"+order+" LIMIT ?)"+order, []any{limit}, (*Run).fields)
}

// RunsCalled lists the run that has a name, if there is one.
func (x *Index) RunsCalled(name string) ([]Run, error) { return x.twoRuns("name = ?1", name) }

// RunsStarting lists up to two runs whose names start with prefix.
func (x *Index) RunsStarting(prefix string) ([]Run, error) {
	return x.twoRuns("substr(name, 1, length(?1)) = ?1", prefix)
}

// RunsEnding lists up to two runs whose names end with suffix.
func (x *Index) RunsEnding(suffix string) ([]Run, error) {
	return x.twoRuns("substr(name, -length(?1)) = ?1", suffix)
}

func (x *Index) twoRuns(condition, text string) ([]Run, error) {
	return list(x, selectRuns+"_runs WHERE "+condition+" ORDER BY name LIMIT 2", []any{text}, (*Run).fields)
}

// Spans visits a run's spans, oldest first, each with its commit or the zero id.
// A span that made several commits is visited once for each.
func (x *Index) Spans(run string, visit func(objects.Span, objects.ID)) error {
	var encoded []byte
	var commit objects.ID
	return x.each(`SELECT encoded, c.id FROM _spans s LEFT JOIN _commits c ON span_id = s.id
		WHERE s.run = ? ORDER BY started, s.n, clock`, []any{run}, func() error {
		span, err := objects.DecodeSpan(encoded)
		if err != nil {
			return errors.Join(errDamaged, err)
		}
		visit(span, commit)
		return nil
	}, &encoded, hexID{&commit})
}

// Touched lists, sorted, the paths and keys that a run wrote, with both names of what it renamed.
func (x *Index) Touched(run string) (paths, keys []string, err error) {
	text := func(s *string) []any { return []any{s} }
	paths, err = list(x, "SELECT DISTINCT path FROM _commits JOIN _changes USING (n) WHERE run = ? ORDER BY 1", []any{run}, text)
	if err != nil {
		return nil, nil, err
	}
	keys, err = list(x, "SELECT DISTINCT key FROM key_changes WHERE run = ? ORDER BY 1", []any{run}, text)
	return paths, keys, err
}

// RunCommits lists a run's commits in the history of head, one of [Source.Heads], newest first.
func (x *Index) RunCommits(run string, head objects.ID) (commits []objects.ID, err error) {
	at, _, err := x.find(head)
	if err != nil {
		return nil, err
	}
	history := x.ancestryOf(at)
	var id objects.ID
	err = x.each("SELECT n, chain, clock, id FROM _commits WHERE run = ? ORDER BY clock DESC, n DESC", []any{run}, func() error {
		inside, err := history.has(at)
		if inside {
			commits = append(commits, id)
		}
		return err
	}, append(at.fields(), hexID{&id})...)
	return commits, err
}
