package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/repo"
)

func addByHunk(cmd *cobra.Command, byHunk *bool) {
	cmd.Flags().BoolVarP(byHunk, "patch", "p", false, "ask about each hunk")
}

// chooser asks a person which parts of a diff they want, with git's letters.
type chooser struct {
	*app
	question string
	answers  *bufio.Reader
	hasQuit  bool
}

// chooseHunks returns what was chosen up to the end of the changes, or of the answers.
func chooseHunks(a *app, d repo.Diff, question string) (picks []repo.Pick, err error) {
	if a.ui.json {
		return nil, usage("-p asks questions, so it cannot print JSON").Advise("leave out one of them, or name paths")
	}
	c := chooser{app: a, question: question, answers: bufio.NewReader(a.env.Stdin)}
	for _, change := range d.Changes {
		if c.hasQuit {
			break
		}
		pick, isChosen, err := c.chooseIn(change, d.Open)
		if err != nil {
			return nil, err
		}
		if isChosen {
			picks = append(picks, pick)
		}
	}
	if len(picks) == 0 {
		a.ui.confirm("Nothing was chosen")
	}
	return picks, nil
}

func (c *chooser) chooseIn(change repo.Change, open repo.Opener) (pick repo.Pick, isChosen bool, err error) {
	pick.Change = change
	hunks, err := patch.Hunks(change, open)
	if err != nil {
		return pick, false, err
	}
	if len(hunks) == 0 {
		view := render.DiffView{Patch: true, Options: patch.Options{Context: patch.DefaultContext}}
		if err := view.Print(c.ctx, c.out, repo.Diff{Changes: []repo.Change{change}, Open: open}); err != nil {
			return pick, false, err
		}
		answer, err := c.ask("", "ynq")
		return pick, answer == 'y', err
	}

	c.out.Printf("%s\n", c.out.Paint(term.Bold, c.paths.shown(change.Path)))
	var answer byte
	for i := 0; i < len(hunks) && answer != 'd' && !c.hasQuit; i++ {
		if answer != 'a' {
			render.PrintHunk(c.out, hunks[i])
			letters := "ynqad"
			if len(hunks[i].Parts) > 0 {
				letters += "s"
			}
			answer, err = c.ask(fmt.Sprintf("(%d/%d) ", i+1, len(hunks)), letters)
			if err != nil {
				return pick, false, err
			}
		}
		switch answer {
		case 'y', 'a':
			pick.Edits = append(pick.Edits, hunks[i].Edits...)
		case 's':
			hunks = slices.Replace(hunks, i, i+1, hunks[i].Parts...)
			i--
		}
	}
	return pick, len(pick.Edits) > 0, nil
}

// ask puts the question until it gets one of letters. The end of the answers is a q.
func (c *chooser) ask(place, letters string) (byte, error) {
	meanings := map[rune]string{
		'y': "yes", 'n': "no", 'q': "no, and ask no more", 'a': "yes, and for the rest of this file", 'd': "no, nor for the rest of this file", 's': "split it",
	}
	for {
		c.out.Printf("%s ", c.out.Paint(term.Blue, fmt.Sprintf("%s%s [%s,?]?", place, c.question, strings.Join(strings.Split(letters, ""), ","))))
		if err := c.out.Flush(); err != nil {
			return 0, err
		}
		answer, err := c.ui.readAnswer(c.answers)
		if errors.Is(err, io.EOF) {
			answer = "q"
		} else if err != nil {
			return 0, err
		}
		if !term.IsTerminal(c.env.Stdin) || err != nil {
			c.out.Printf("\n")
		}
		if answer != "" && strings.Contains(letters, answer[:1]) {
			c.hasQuit = answer[0] == 'q'
			return answer[0], nil
		}
		for _, letter := range letters {
			c.out.Printf("%c - %s\n", letter, meanings[letter])
		}
	}
}
