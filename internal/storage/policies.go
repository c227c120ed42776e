package storage

import (
	"context"
	"sync"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/policy"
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
	return policies
}

func compile(text string) (ledger.Rules, error) {
	chain, err := policy.Load(text)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, caller string, q ledger.Question) (bool, error) {
		in := policy.Input{Op: policy.Op(q.Access), Label: q.Label, Force: q.Force, Caller: caller}
		if !q.CA.IsZero() {
			in.CA = q.CA.String()
		}
		return chain.Allows(ctx, in)
	}, nil
}
