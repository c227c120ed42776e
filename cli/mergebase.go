package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

type mergeBaseCommand struct {
	*app
	all, isAncestor bool
}

func (c *mergeBaseCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge-base A B",
		Short: "Print the newest commit that two revisions share",
		Long:  "If they share none, it exits 1.",
		Example: `snap merge-base main idea
snap merge-base --is-ancestor v1 main && echo released`,
		Args: takes(2, 2), ValidArgsFunction: c.complete.revisions(2),
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.all, "all", "a", false, "print every one, if there are several")
	cmd.Flags().BoolVar(&c.isAncestor, "is-ancestor", false, "print nothing, and exit 0 only if B descends from A")
	return cmd
}

func (c *mergeBaseCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	bases, err := s.MergeBases(c.ctx, args[0], args[1])
	if err != nil {
		return err
	}
	first, err := s.ReadCommit(c.ctx, args[0])
	if err != nil {
		return err
	}
	isAncestor := slices.Contains(bases, first.ID)
	if !c.all {
		bases = firstN(bases, 1)
	}
	if c.ui.json {
		c.out.JSON(struct {
			Bases      []repo.ID `json:"bases"`
			IsAncestor bool      `json:"is_ancestor"`
		}{Bases: append([]repo.ID{}, bases...), IsAncestor: isAncestor})
	} else if !c.isAncestor {
		for _, id := range bases {
			c.out.Printf("%s\n", id.String())
		}
	}
	if len(bases) == 0 || c.isAncestor && !isAncestor {
		return exitFailed
	}
	return nil
}
