package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/refs"
)

type (
	actorKey   struct{}
	allowedKey struct{}
)

// WithActor names the caller, to the policy and in the reflog entries made under the returned context.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

func actorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// guard is one chain of policies, loaded at its first use.
type guard struct {
	load func() (*policy.Chain, error)
	hint string
}

func guardsOf(option, setting string) (guards []guard) {
	add := func(text, hint string) {
		if text != "" {
			guards = append(guards, guard{sync.OnceValues(func() (*policy.Chain, error) { return policy.Load(text) }), hint})
		}
	}
	add(option, "this policy was given when the store was opened, as by --policies-json")
	add(setting, "`snap config policy.json` shows the store's policy, and `snap config --unset policy.json` removes it")
	return guards
}

// broken leaves err's kind behind: a missing policy file must not pass for a missing label.
func (g guard) broken(err error) error {
	return refuse(ErrDenied, "the policy cannot be applied: %v", err).try("%s", g.hint)
}

// CheckPolicies loads and compiles the policies now rather than at their first use.
func (s *Store) CheckPolicies(context.Context) error {
	for _, g := range s.guards {
		if _, err := g.load(); err != nil {
			return g.broken(err)
		}
	}
	return nil
}

// errSaidNo is an ErrDenied that is a policy's answer, and not its failure.
var errSaidNo = fmt.Errorf("%w", ErrDenied)

// askOnce spares the policy a question that it has allowed under the returned
// context, which must not outlive the call that made it.
func (s *Store) askOnce(ctx context.Context) context.Context {
	if !s.hasPolicy() || ctx.Value(allowedKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, allowedKey{}, new(sync.Map))
}

// permit fails with ErrDenied unless every policy allows op. The label and ca may be absent.
func (s *Store) permit(ctx context.Context, op policy.Op, label string, ca ID, force bool) error {
	if !s.hasPolicy() {
		return nil
	}
	in := policy.Input{Op: op, Label: label, Force: force, Caller: actorOf(ctx)}
	if !ca.IsZero() {
		in.CA = ca.String()
	}
	allowed := s.askOnce(ctx).Value(allowedKey{}).(*sync.Map)
	if _, known := allowed.Load(in); known {
		return nil
	}
	for _, g := range s.guards {
		chain, err := g.load()
		if err != nil {
			return g.broken(err)
		}
		if ok, err := chain.Allows(ctx, in); err != nil {
			return cmp.Or(ctx.Err(), g.broken(err))
		} else if !ok {
			return refuse(errSaidNo, "the policy denies %s", question(op, label, ca)).try("%s", g.hint)
		}
	}
	// A server judges each read as it comes, but must hear of a move before the upload.
	if server := s.guardedServer(); server != nil && op != policy.Pull {
		if err := server.Permit(ctx, peer.Question{Claim: peer.Claim{Op: string(op), Force: force}, Label: label, CA: ca}); err != nil {
			return err
		}
	}
	allowed.Store(in, true)
	return nil
}

func question(op policy.Op, label string, ca ID) string {
	switch {
	case label != "":
		return fmt.Sprintf("%s on %q", op, label)
	case !ca.IsZero():
		return fmt.Sprintf("%s of %s with no label", op, ca.Short())
	case op == policy.Pull:
		return "pull of the whole store"
	}
	return fmt.Sprintf("%s with no label", op)
}

// mayMove asks whether r may take its ref to a snapshot. [Store.move] always asks;
// whatever logs or overwrites something on the way there asks first.
func (s *Store) mayMove(ctx context.Context, r request, ca ID) error {
	if r.own {
		return nil
	}
	label := r.ref.Name
	if r.ref.Space == refs.System {
		label = ""
	}
	return s.permit(ctx, cmp.Or(r.op, policy.Push), label, ca, r.force)
}

// mayPush is mayMove for a commit on the directory's label, if it has one.
func (t *turn) mayPush(ctx context.Context, ca ID) error {
	return t.store.mayMove(ctx, t.request(PublishOptions{}), ca)
}

// mayPull asks whether a label or tag may be read.
func (s *Store) mayPull(ctx context.Context, name string) error {
	return s.permit(ctx, policy.Pull, name, ID{}, false)
}

// mayPullAt asks about a label or, if there is none, about the revision by its id.
func (s *Store) mayPullAt(ctx context.Context, label string, at Revision) error {
	if label != "" {
		return s.mayPull(ctx, label)
	}
	return s.permit(ctx, policy.Pull, "", at.CA, false)
}

// mayReadAll asks the policy for what exposes the whole store: a pull with no label and no id.
func (s *Store) mayReadAll(ctx context.Context) error { return s.mayPull(ctx, "") }

// pullable lists the heads of the labels or tags that exist and may be read.
func (s *Store) pullable(ctx context.Context, space refs.Space) (heads []refs.Entry, err error) {
	all, err := s.refs.List(ctx, space)
	if err = cmp.Or(err, s.CheckPolicies(ctx)); err != nil {
		return nil, err
	}
	for _, e := range all {
		if e.To.IsZero() {
			continue
		}
		if err := s.mayPull(ctx, e.Ref.Name); err == nil {
			heads = append(heads, e)
		} else if !errors.Is(err, errSaidNo) {
			return nil, err
		}
	}
	return heads, nil
}
