package repo

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rules"
)

// HasRules reports whether the store is a bucket, which keeps the settings gc.retention and policy.json itself.
func (s *Store) HasRules() bool { return s.storage.Rules != nil }

// SetRule sets one of those in the bucket, where it binds every machine. An empty value removes it.
// The files that a policy names are copied there.
func (s *Store) SetRule(ctx context.Context, key, value string) error {
	if !s.HasRules() || !rules.IsRule(key) {
		return fault.New(ErrInvalid, "only a bucket has rules, which are %s and %s", rules.Retention, rules.Policy)
	}
	if value != "" {
		if _, err := s.storage.Settings.With("", map[string]string{strings.ToLower(key): value}); err != nil {
			return err
		}
	}
	if err := s.storage.Rules.Set(ctx, key, value); err != nil {
		return err
	}
	if value != "" && !s.storage.Bucket.IsUpgraded() {
		s.ledger.Report.Suggest(nextstep.Do(nextstep.UpgradeBucket, s.Location()), "snap's first release does not know of a bucket's rules, and would not heed this one")
	}
	return nil
}

// Rules returns the rules that are set in a bucket, by key.
func (s *Store) Rules(ctx context.Context) (map[string]string, error) {
	if !s.HasRules() {
		return nil, nil
	}
	r, err := s.storage.Rules.Current(ctx)
	if err != nil {
		return nil, err
	}
	return maps.Clone(r.Settings), nil
}

// Upgrade gives a shared store the newest format, which snap's first release refuses
// to open. That keeps out a machine that would not heed its rules. No object changes.
func (s *Store) Upgrade(ctx context.Context) error {
	if err := s.storage.RequireOwnUpkeep("stores upgrade"); err != nil {
		return err
	}
	if s.storage.Bucket != nil {
		return s.storage.Bucket.Upgrade(ctx)
	}
	return s.storage.Folder.Upgrade()
}

// retention is how long log entries last. It refuses a shorter time than a bucket's rule.
func (s *Store) retention(ctx context.Context, asked *time.Duration) (time.Duration, error) {
	set, err := s.Rules(ctx)
	if err != nil || set[rules.Retention] == "" {
		return s.env.Settings.Retention, err
	}
	least, err := config.ParseDuration(set[rules.Retention])
	if err != nil {
		return 0, fault.New(ErrDamaged, "the bucket's %s cannot be read: %v", rules.Retention, err).Try(nextstep.CorrectSettings)
	}
	if asked != nil && *asked < least {
		return 0, fault.New(ErrDenied, "the rules of %s keep history for %s", s.Location(), set[rules.Retention]).
			Advise("to keep less, change its setting %s first", rules.Retention)
	}
	return least, nil
}
