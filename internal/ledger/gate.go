package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Access is the kind of call that a policy is asked about.
type Access string

// The kinds of access.
const (
	Pull  Access = "pull"
	Push  Access = "push"
	Reset Access = "reset"
	Label Access = "label"
)

// Question is what a policy is asked. The label and the CA id may be absent.
type Question struct {
	Access Access
	Label  string
	CA     objects.ID
	Force  bool
}

func (q Question) String() string {
	switch {
	case q.Label != "":
		return fmt.Sprintf("%s on %q", q.Access, q.Label)
	case !q.CA.IsZero():
		return fmt.Sprintf("%s of %s with no label", q.Access, q.CA.Short())
	case q.Access == Pull:
		return "pull of the whole store"
	}
	return fmt.Sprintf("%s with no label", q.Access)
}

// Rules answers questions for a caller.
type Rules func(ctx context.Context, caller string, q Question) (allowed bool, err error)

// Policy is one source of rules.
type Policy struct {
	Load   func() (Rules, error) // It is called for each question, so it must remember its result.
	Source nextstep.Step         // It says where the policy came from.
	IsSet  func() bool           // It is nil unless the policy can come and go.
}

// broken drops the kind of err, since a missing policy file must not pass for a missing label.
func (p Policy) broken(err error) error {
	return fault.New(fault.ErrDenied, "the policy cannot be applied: %v", err).Then(p.Source)
}

// ErrSaidNo is a [fault.ErrDenied] that is a policy's answer, and not its failure.
var ErrSaidNo = fmt.Errorf("%w", fault.ErrDenied)

type (
	actorKey    struct{}
	allowedKey  struct{}
	prefixesKey struct{}
)

// WithPrefixes lets the caller move only the labels and tags whose names start with one of the prefixes.
func WithPrefixes(ctx context.Context, prefixes []string) context.Context {
	return context.WithValue(ctx, prefixesKey{}, prefixes)
}

func prefixesOf(ctx context.Context) []string {
	prefixes, _ := ctx.Value(prefixesKey{}).([]string)
	return prefixes
}

// checkPrefix refuses a move of the named ref unless the caller's prefixes allow it.
func checkPrefix(ctx context.Context, name string) error {
	prefixes := prefixesOf(ctx)
	if prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return nil
	}
	return errBeyondPrefixes(ctx, strconv.Quote(name))
}

func errBeyondPrefixes(ctx context.Context, what string) error {
	return fault.New(ErrSaidNo, "the token %q may not move %s", ActorOf(ctx), what).
		Advise("it may write only to labels and tags that start with %s", strings.Join(prefixesOf(ctx), " or "))
}

// WithActor names the caller, to the policy and in the entries that are logged under the returned context.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

// ActorOf is the name that [WithActor] gave, or "".
func ActorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// Gate puts each read and move to a store's policies. Every refusal is a [fault.ErrDenied].
type Gate struct {
	policies []Policy
	server   *peer.Client // The server that the store is reached through, if that has a policy.
}

func newGate(policies []Policy, store refs.Store) *Gate {
	g := &Gate{policies: policies}
	if server, served := store.(*peer.Client); served && server.HasPolicy() {
		g.server = server
	}
	return g
}

// HasPolicy reports whether a move can be denied, here or by the store's server.
func (g *Gate) HasPolicy() bool {
	return g.server != nil || slices.ContainsFunc(g.policies, func(p Policy) bool { return p.IsSet == nil || p.IsSet() })
}

// MayDeny reports whether a move by this caller can be denied.
func (g *Gate) MayDeny(ctx context.Context) bool { return prefixesOf(ctx) != nil || g.HasPolicy() }

// Load compiles the policies now, rather than at their first use.
func (g *Gate) Load() error {
	for _, p := range g.policies {
		if _, err := p.Load(); err != nil {
			return p.broken(err)
		}
	}
	return nil
}

// permission is what [Gate.AskOnce] remembers. A policy may allow one caller what it denies another.
type permission struct {
	caller   string
	question Question
}

// AskOnce spares the policies a question that they have allowed the same caller under the
// returned context, which must not outlive the call that made it.
func (g *Gate) AskOnce(ctx context.Context) context.Context {
	if !g.HasPolicy() || ctx.Value(allowedKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, allowedKey{}, new(sync.Map))
}

// Permit fails unless every policy allows q.
func (g *Gate) Permit(ctx context.Context, q Question) error {
	if q.Access != Pull && q.Label != "" {
		if err := checkPrefix(ctx, q.Label); err != nil {
			return err
		}
	}
	if !g.HasPolicy() {
		return nil
	}
	allowed, remembers := ctx.Value(allowedKey{}).(*sync.Map)
	if !remembers {
		allowed = new(sync.Map)
	}
	wanted := permission{caller: ActorOf(ctx), question: q}
	if _, known := allowed.Load(wanted); known {
		return nil
	}
	for _, p := range g.policies {
		if err := p.ask(ctx, q); err != nil {
			return err
		}
	}
	// A server judges each read as it comes, but must hear of a move before the upload.
	if g.server != nil && q.Access != Pull {
		claim := peer.Claim{Op: string(q.Access), Force: q.Force}
		if err := g.server.Permit(ctx, peer.Question{Claim: claim, Label: q.Label, CA: q.CA}); err != nil {
			return err
		}
	}
	allowed.Store(wanted, true)
	return nil
}

func (p Policy) ask(ctx context.Context, q Question) error {
	allows, err := p.Load()
	if err != nil {
		return p.broken(err)
	}
	allowed, err := allows(ctx, ActorOf(ctx), q)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return p.broken(err)
	case !allowed:
		return fault.New(ErrSaidNo, "the policy denies %s", q).Then(p.Source)
	}
	return nil
}

// MayMove asks whether r may take its ref to a snapshot. [Ledger.Move] always asks;
// whatever logs or overwrites something on the way there asks first.
func (g *Gate) MayMove(ctx context.Context, r Request, ca objects.ID) error {
	if r.Ref.Space == refs.System && r.Ref != refs.Results && prefixesOf(ctx) != nil { // A graft changes the history of every label.
		return errBeyondPrefixes(ctx, "the store's "+r.Ref.Name)
	}
	if r.Exempt {
		return nil
	}
	q := Question{Access: cmp.Or(r.Access, Push), CA: ca, Force: r.Force}
	if r.Ref.Space != refs.System {
		q.Label = r.Ref.Name
	}
	return g.Permit(ctx, q)
}

// MayPull asks whether a label or tag may be read.
func (g *Gate) MayPull(ctx context.Context, name string) error {
	return g.Permit(ctx, Question{Access: Pull, Label: name})
}

// MayPullAt asks about a label or, if there is none, about the revision by its id.
func (g *Gate) MayPullAt(ctx context.Context, label string, at objects.Revision) error {
	if label != "" {
		return g.MayPull(ctx, label)
	}
	return g.Permit(ctx, Question{Access: Pull, CA: at.CA})
}

// MayReadAll asks about what exposes the whole store: a pull with no label and no id.
func (g *Gate) MayReadAll(ctx context.Context) error { return g.MayPull(ctx, "") }
