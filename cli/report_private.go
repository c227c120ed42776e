package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// shortSpan is as much of an action's id as a person needs to type.
func shortSpan(id string) string { return id[:min(len(id), 12)] }

func (r *reporter) privateView(o *term.Output) render.PrivateView {
	return render.PrivateView{Out: o, Spell: r.paths.shown}
}

// printSection prints a heading over indented lines, or nothing if there are none.
func printSection(o *term.Output, heading string, lines []term.Painted) {
	if len(lines) > 0 {
		o.Printf("%s\n", heading)
	}
	for _, line := range lines {
		o.Printf("  %s\n", line)
	}
}

// warnOfPrivate names the changes that must not go unseen: those that git will run, and those that cannot be undone.
func (r *reporter) warnOfPrivate(c repo.PrivateChanges) {
	unsaved := map[string][]string{}
	for _, f := range c.Files {
		if f.Unsaved != "" {
			unsaved[f.Unsaved] = append(unsaved[f.Unsaved], f.Path)
		}
	}
	var programs []string
	for _, g := range c.Git {
		if g.Unsaved != "" {
			unsaved[g.Unsaved] = append(unsaved[g.Unsaved], g.Folder)
		}
		for _, name := range g.Programs {
			programs = append(programs, r.paths.shown(g.Folder+"/"+name))
		}
	}

	if len(programs) > 0 {
		r.ui.warn("it changed git's hooks or settings, which can make git run any program: " + strings.Join(programs, ", "))
	}
	for _, reason := range slices.Sorted(maps.Keys(unsaved)) {
		names := strings.Join(r.privateView(r.out).Names(unsaved[reason]), ", ")
		r.ui.warn(fmt.Sprintf("it changed what was not saved, so this cannot be undone: %s (%s)", names, reason))
	}
}

// privateUndo tells what an undo did to private files, and warns of what it left. With --json the result says both.
func (r *reporter) privateUndo(heading string, u repo.PrivateUndo) {
	if r.ui.json {
		return
	}
	if !r.ui.quiet {
		printSection(r.out, heading, r.privateView(r.out).Undone(u))
	}
	_ = r.out.Flush() // Only to keep the order: closeStreams reports a failure.
	for _, sentence := range r.whatStays(u) {
		r.ui.warn(sentence)
	}
}

// withoutBusy leaves out the paths that could not be written, for when the error names them.
func withoutBusy(u repo.PrivateUndo) repo.PrivateUndo {
	u.Left = slices.DeleteFunc(slices.Clone(u.Left), func(l repo.PrivateLeft) bool { return l.Busy })
	return u
}

// whatStays is a sentence for each thing that an undo leaves, with the reason and the way to the old state.
func (r *reporter) whatStays(u repo.PrivateUndo) []string {
	sentences := r.filesThatStay(u.Left)
	for _, g := range u.Git {
		for _, left := range g.Left {
			sentence := fmt.Sprintf("not undone in %s: %s, as %s", r.paths.shown(g.Folder), left.What, left.Why)
			if left.Command != "" {
				sentence += "; `" + left.Command + "` does that"
			}
			sentences = append(sentences, sentence)
		}
	}
	for _, step := range u.Expired {
		sentences = append(sentences, whyNotUndone(step))
	}
	return sentences
}

func whyNotUndone(step repo.Step) string {
	switch {
	case step.Open:
		return fmt.Sprintf("not undone: whatever %q did to private files, as it has no checkpoint from after it", step.Name)
	case step.Expired:
		return fmt.Sprintf("not undone: what %q did to %s, as its checkpoints have expired", step.Name, step.Names)
	}
	return fmt.Sprintf("not undone: what %q did to %s, as the present files cannot be saved first", step.Name, step.Names)
}

func (r *reporter) filesThatStay(left []repo.PrivateLeft) []string {
	// Paths are summed up together only if the rest of their sentence is the same.
	var causes []repo.PrivateLeft
	paths := map[repo.PrivateLeft][]string{}
	for _, l := range left {
		cause := repo.PrivateLeft{Reason: l.Reason, Action: l.Action}
		if paths[cause] == nil {
			causes = append(causes, cause)
		}
		paths[cause] = append(paths[cause], l.Path)
	}

	var sentences []string
	for _, cause := range causes {
		groups, rest := render.Groups(paths[cause])
		sentences = append(sentences, wire.List(groups, func(g trees.Group) string { return r.groupThatStays(g, cause) })...)
		if rest > 0 {
			sentences = append(sentences, fmt.Sprintf("not undone for the same reason: %d more", rest))
		}
	}
	return sentences
}

func (r *reporter) groupThatStays(g trees.Group, cause repo.PrivateLeft) string {
	sentence := fmt.Sprintf("not undone: %s, as %s", r.privateView(r.out).Name(g), cause.Reason)
	if cause.Action == "" {
		return sentence
	}
	return sentence + "; " + r.wayToRead(cause.Action+"^", g.Path)
}

// wayToRead names the command that shows a path as a checkpoint has it.
func (r *reporter) wayToRead(checkpoint, path string) string {
	spec := checkpoint + ":" + path
	at, err := r.paths.locateIn(r.repo.privateFiles, spec)
	if err == nil && at.isDir() {
		return fmt.Sprintf("`snap ls --private -r %s` lists what it held", term.ShellWord(spec))
	}
	return fmt.Sprintf("`snap cat --private %s` prints what it held", term.ShellWord(spec))
}
