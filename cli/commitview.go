package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

const dateLayout = "Mon Jan 2 15:04:05 2006 -0700"

// commitView is how log and show were asked to present commits.
type commitView struct {
	diffView
	oneline bool
	paths   []string

	label                  string // the current one
	head                   objects.ID
	labels, tracking, tags map[objects.ID][]string
}

func (v *commitView) addFlags(cmd *cobra.Command) {
	v.diffView.addFlags(cmd)
	cmd.Flags().BoolVar(&v.oneline, "oneline", false, "show only the short id and the subject")
}

// loadNames learns which labels and tags stand at which commits.
func (v *commitView) loadNames(a *app) error {
	label, head, err := a.opened.Head(a.ctx)
	if err != nil {
		return err
	}
	labels, err := a.opened.Labels(a.ctx)
	if err != nil {
		return err
	}
	tracking, err := a.opened.TrackingLabels(a.ctx)
	if err != nil {
		return err
	}
	v.tracking = map[objects.ID][]string{}
	for _, l := range tracking {
		v.tracking[l.Commit] = append(v.tracking[l.Commit], l.Name)
	}
	tags, err := a.opened.Tags(a.ctx)
	v.label, v.head, v.labels, v.tags = label, head.Commit, map[objects.ID][]string{}, map[objects.ID][]string{}
	for _, l := range labels {
		v.labels[l.Commit] = append(v.labels[l.Commit], l.Name)
	}
	for _, t := range tags {
		v.tags[t.Commit] = append(v.tags[t.Commit], t.Name)
	}
	return err
}

func (v *commitView) decoration(o *output, id objects.ID) painted {
	var names []string
	if id == v.head {
		names = append(names, string(o.paint(cyan, "HEAD")))
	}
	for _, name := range v.labels[id] {
		if id == v.head && name == v.label {
			names[0] += " -> " + string(o.paint(green, name))
		} else {
			names = append(names, string(o.paint(green, name)))
		}
	}
	for _, name := range v.tracking[id] {
		names = append(names, string(o.paint(red, name)))
	}
	for _, name := range v.tags[id] {
		names = append(names, string(o.paint(magenta, "tag: "+name)))
	}
	if len(names) == 0 {
		return ""
	}
	return painted(" (" + strings.Join(names, ", ") + ")")
}

func (v *commitView) print(a *app, c repo.Commit) error {
	o := a.out
	if v.oneline {
		o.printf("%s%s %s\n", a.id(c.Revision()), v.decoration(o, c.ID), words.Subject(c.Message))
	} else {
		o.printf("%s%s\n", o.paint(yellow, "commit "+c.ID.String()), v.decoration(o, c.ID))
		if len(c.Parents) > 1 {
			o.printf("Merge:  %s\n", strings.Join(wire.List(c.Parents, objects.ID.Short), " "))
		}
		o.printf("CA id:  %s\nAuthor: %s <%s>\nDate:   %s\n\n", c.Snapshot.String(), c.Author.Name, c.Author.Email, c.Author.When.Format(dateLayout))
		printMessage(o, c.Message)
	}
	if !v.wanted() {
		return nil
	}
	d, err := a.opened.Changes(a.ctx, c, v.paths...)
	if err != nil || d.Empty() {
		return err
	}
	if !v.oneline {
		o.printf("\n")
	}
	return v.diffView.print(a, d)
}

func printMessage(o *output, message string) {
	for line := range strings.Lines(strings.Trim(message, "\r\n")) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" {
			o.printf("\n")
		} else {
			o.printf("    %s\n", line)
		}
	}
}

type commitJSON struct {
	*wire.Version
	Parents   []objects.ID   `json:"parents"`
	Author    wire.Signature `json:"author"`
	Committer wire.Signature `json:"committer"`
	Message   wire.Text      `json:"message"`
	Labels    []wire.Text    `json:"labels"`
	Tags      []wire.Text    `json:"tags"`
	Tracking  []wire.Text    `json:"tracking"`
	Run       *wire.Text     `json:"run"`
	Span      *wire.Action   `json:"span"`
	*diffJSON
}

func (v *commitView) json(a *app, c repo.Commit) (commitJSON, error) {
	by := wire.WriterOf(c)
	result := commitJSON{
		wire.VersionOf(c.Revision()), append([]objects.ID{}, c.Parents...), wire.SignatureOf(c.Author), wire.SignatureOf(c.Committer),
		wire.Text(c.Message), wire.List(v.labels[c.ID], wire.TextOf), wire.List(v.tags[c.ID], wire.TextOf),
		wire.List(v.tracking[c.ID], wire.TextOf), by.Run, by.Span, nil,
	}
	if !v.wanted() {
		return result, nil
	}
	d, err := a.opened.Changes(a.ctx, c, v.paths...)
	if err == nil {
		result.diffJSON, err = v.diffView.json(a, d)
	}
	return result, err
}
