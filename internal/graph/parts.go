package graph

import (
	"github.com/snap/snap/objects"
)

// Traverse calls enter for root and then, depth first and in order, for the parts that enter returns.
// If enter returned any and leave is not nil, leave is called once they are all done.
// The stack is on the heap, so history of any length is safe.
func Traverse(root objects.Part, enter func(objects.Part) ([]objects.Part, error), leave func(p objects.Part, parts []objects.Part)) error {
	type frame struct {
		owner objects.Part
		parts []objects.Part
		done  int
	}
	stack := []frame{{parts: []objects.Part{root}}}
	for {
		top := &stack[len(stack)-1]
		if top.done == len(top.parts) {
			if len(stack) == 1 {
				return nil
			}
			if leave != nil {
				leave(top.owner, top.parts)
			}
			stack = stack[:len(stack)-1]
			continue
		}
		p := top.parts[top.done]
		top.done++
		parts, err := enter(p)
		if err != nil {
			return err
		}
		if len(parts) > 0 {
			stack = append(stack, frame{owner: p, parts: parts})
		}
	}
}

// ReadParts returns an object's bytes, and the objects that it refers to.
func ReadParts(r objects.Reader, p objects.Part) ([]byte, []objects.Part, error) {
	data, err := r.Get(p.Kind, p.ID)
	if err != nil {
		return nil, nil, err
	}
	parts, err := objects.Parts(p.Kind, p.ID, data)
	return data, parts, err
}

// IsHistory reports whether p is a commit or a tag, rather than content.
func IsHistory(p objects.Part) bool { return p.Kind == objects.KindCommit || p.Kind == objects.KindTag }

// IsStored reports whether p names something that a store has to hold.
func IsStored(p objects.Part) bool { return !p.ID.IsZero() && !objects.Implicit(p.ID) }
