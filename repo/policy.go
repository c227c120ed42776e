package repo

import "context"

type actorKey struct{}

// WithActor names the caller, to the policy and in the reflog entries made under the returned context.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

func actorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// CheckPolicies loads and compiles the policies now rather than at their first use.
func (s *Store) CheckPolicies(context.Context) error {
	if s.options.Policies != "" {
		return refuse(ErrDenied, "this snap cannot evaluate policies")
	}
	return nil
}

// MayReadAll asks the policy for what exposes the whole store: a pull with no label and no id.
func (s *Store) MayReadAll(ctx context.Context) error { return s.CheckPolicies(ctx) }
