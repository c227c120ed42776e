package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

// repair leaves only whole packs and logs. It deletes nothing but caches.
func (s *Store) repair(ctx context.Context) (done []string, err error) {
	aside := filepath.Join(s.path, "damaged", s.options.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]))
	s.sweep()
	damage, err := s.packs.Verify(ctx, true, s.bytesProgress("checking"))
	if err != nil {
		return nil, err
	}
	for _, d := range damage {
		kept, err := s.packs.Salvage(ctx, d.Name, aside)
		if err != nil {
			return done, err
		}
		done = append(done, fmt.Sprintf("salvaged %s from the pack %s, which is now in %s", words.Count(kept, "object"), d.Name, aside))
	}
	before := len(done)
	err = s.eachLog(func(log *reflog.Log, valid func([]byte) error) error {
		if err := log.Check(valid); !is[*reflog.DamagedError](err) {
			return err
		}
		kept, err := log.Repair(ctx, aside, valid)
		done = append(done, fmt.Sprintf("kept %s of the log %s; a copy of it is in %s", words.Count(kept, "whole record"), log.Path(), aside))
		return err
	})
	if err != nil {
		return done, err
	}
	var tails, statCaches []string
	s.eachFile(func(rel string, _ fs.DirEntry) {
		if reflog.IsLoss(rel) && !strings.HasPrefix(rel, "damaged/") {
			tails = append(tails, rel)
		} else if strings.HasSuffix(rel, "/statcache") {
			statCaches = append(statCaches, rel)
		}
	})
	if len(done) > before || len(tails) > 0 {
		found, err := s.recoverCommits(ctx)
		done = append(done, found...)
		if err != nil {
			return done, err
		}
	}
	for _, rel := range tails {
		err = errors.Join(err, cmp.Or(disk.MkdirAll(aside), disk.Rename(filepath.Join(s.path, rel), filepath.Join(aside, filepath.Base(rel)))))
	}
	for _, rel := range statCaches {
		err = errors.Join(err, disk.Remove(filepath.Join(s.path, rel)))
	}
	s.grafts.forget()
	return done, errors.Join(err, history.Discard(ctx, filepath.Join(s.path, "cache")), gitbridge.Prune(s.gitIDsPath(), func(ID) bool { return false }))
}

// recoverCommits logs each whole commit that nothing leads to, since a lost record may have named it.
func (s *Store) recoverCommits(ctx context.Context) (done []string, err error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	m := s.newMarker(ctx)
	m.lenient = true
	if m.catchUp() != nil {
		return nil, ctx.Err() // The check that follows says what is wrong with the roots.
	}
	var strays []Commit
	for _, id := range s.packs.All(objects.KindCommit) {
		if _, live := m.live[id]; !live {
			if c, err := s.commitAt(id); err == nil {
				strays = append(strays, c)
			}
		}
	}
	slices.SortStableFunc(strays, func(a, b Commit) int { return cmp.Compare(b.Generation, a.Generation) })
	covered := map[ID]bool{}
	for _, c := range strays {
		if !covered[c.ID] {
			if s.checkWhole(ctx, Revision{}, resolved{Revision: c.Revision()}) != nil {
				continue
			}
			if _, err := s.keep(ctx, b, request{message: "recovered: " + subject(c.Message)}, c.Revision()); err != nil {
				return done, err
			}
			done = append(done, fmt.Sprintf("logged the commit %s (%s), which no log named; `snap label --force NAME %[1]s` puts a label on it", c.ID.Short(), subject(c.Message)))
		}
		for _, parent := range c.Parents {
			covered[parent] = true
		}
	}
	return done, nil
}

// heal stores whatever the working directories hold and the store lacks. What it cannot take stays in the report.
func (s *Store) heal(ctx context.Context) {
	dirs, _ := s.everyDir()
	b, err := s.beginWrite(ctx)
	if err != nil {
		return
	}
	defer b.Close()
	for _, d := range dirs {
		state, err := d.load(ctx)
		d.root = string(state.Path)
		if err != nil || state.Identity == "" || workdir.Identity(d.root) != state.Identity {
			continue
		}
		// The base says which ignored files are tracked, and may be readable only once the rest is stored.
		o := workdir.Options{Base: objects.EmptySnapshot(), Rules: s.settings.Ignore, Distrust: true}
		for range 2 {
			if now, err := d.files("reading").Capture(ctx, b, o); err == nil {
				_, _ = objects.WriteSnapshot(b, now.Snapshot)
			}
			if o.Base, err = state.tracked(b); err != nil {
				break
			}
		}
	}
	_ = b.Sync()
}
