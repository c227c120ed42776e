package nextstep

import (
	"fmt"
	"os"
	"strconv"
)

// Action is one kind of next step.
type Action string

// advice is the action of a step whose only argument is its words.
const advice Action = "advice"

// Step is an action and what it applies to. The zero Step is none.
type Step struct {
	Action Action   `json:"action"`
	Args   []string `json:"args,omitempty"`
}

// Do returns the step that applies an action to args.
func Do(action Action, args ...string) Step {
	return Step{Action: action, Args: args}
}

// Say returns a step that reads the same on every surface. It must name no command or flag of snap's.
func Say(format string, args ...any) Step {
	return Do(advice, fmt.Sprintf(format, args...))
}

// IsZero reports whether there is no step.
func (s Step) IsZero() bool { return s.Action == "" }

// String gives the step in plain words.
func (s Step) String() string { return Wording(nil).Of(s) }

// Wording is how one surface words actions. In each text, $1 stands for the first argument, and so on.
type Wording map[Action]string

// Of words a step, in plain words if w has none for it. It returns "" for an action that this version does not know.
func (w Wording) Of(s Step) string {
	text, found := w[s.Action]
	if !found {
		text = plain[s.Action]
	}
	if s.Action == advice {
		text = "$1"
	}
	return os.Expand(text, func(name string) string {
		n, err := strconv.Atoi(name)
		if err != nil || n < 1 || n > len(s.Args) {
			return ""
		}
		return s.Args[n-1]
	})
}

// Missing lists the actions that w has no words for.
func (w Wording) Missing() []Action {
	var missing []Action
	for action := range plain {
		if w[action] == "" {
			missing = append(missing, action)
		}
	}
	return missing
}
