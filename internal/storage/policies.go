package storage

import (
	"context"
	"sync"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/internal/rules"
)

// Policies returns the policy that a caller gave, if any, and then the store's own. Each is compiled at its first use.
func (s *Store) Policies(given string) []ledger.Policy {
	var policies []ledger.Policy
	add := func(text string, source nextstep.Action) {
		if text == "" {
			return
		}
		load := sync.OnceValues(func() (ledger.Rules, error) { return compile(text) })
		policies = append(policies, ledger.Policy{Load: load, Source: nextstep.Do(source)})
	}
	add(given, nextstep.SeeGivenPolicy)
	add(s.Settings.Policy, nextstep.SeeStorePolicy)
	if s.Rules != nil {
		shared := &sharedPolicy{book: s.Rules}
		policies = append(policies, ledger.Policy{Load: shared.load, IsSet: shared.isSet, Source: nextstep.Do(nextstep.SeeStorePolicy)})
	}
	return policies
}

// sharedPolicy is the policy in a bucket's rules, which another machine may change at any time.
type sharedPolicy struct {
	book *rules.Book

	mu       sync.Mutex
	source   *rules.Rules
	compiled ledger.Rules
}

// isSet is true for rules that cannot be read, so that loading them reports it.
func (p *sharedPolicy) isSet() bool {
	r, err := p.book.Current(context.Background())
	return err != nil || r.Settings[rules.Policy] != ""
}

func (p *sharedPolicy) load() (ledger.Rules, error) {
	r, err := p.book.Current(context.Background())
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if r == p.source {
		return p.compiled, nil
	}
	chain := new(policy.Chain)
	if r.Settings[rules.Policy] != "" {
		if chain, err = r.Bundle().Compile(); err != nil {
			return nil, err
		}
	}
	p.source, p.compiled = r, rulesOf(chain)
	return p.compiled, nil
}

func compile(text string) (ledger.Rules, error) {
	chain, err := policy.Load(text)
	if err != nil {
		return nil, err
	}
	return rulesOf(chain), nil
}

func rulesOf(chain *policy.Chain) ledger.Rules {
	return func(ctx context.Context, caller string, q ledger.Question) (bool, error) {
		in := policy.Input{Op: policy.Op(q.Access), Label: q.Label, Force: q.Force, Caller: caller}
		if !q.CA.IsZero() {
			in.CA = q.CA.String()
		}
		return chain.Allows(ctx, in)
	}
}
