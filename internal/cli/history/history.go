// Package history has the commands about a workload's revisions: history and diff.
package history

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp history.
type Options struct {
	query.Selected
}

// NewCommand returns restamp history.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{}
	cmd := &cobra.Command{
		Use:   "history " + query.Usage,
		Short: "List a workload's revisions, or tell a source's last change",
		Long: `For a workload, list its revisions, each with its cause and what differed.
For a ConfigMap or Secret, tell its last change, and how each dependent fared.`,
		Example: program.Examples("history deploy/web", "history cm/shared"),
		RunE:    query.RunE(o),
	}
	o.AddFlagsTo(cmd, program)
	o.Printer.AddFlagTo(cmd)
	return cmd
}

// Run prints a history of each.
func (o *Options) Run(ctx context.Context) error {
	return o.PrintEach(ctx, func(target cluster.Target, among int) error {
		if target.IsSource() {
			return o.ofSource(ctx, target)
		}
		o.Printer.Title(target.From(o.Selection.Namespace), among)
		return o.ofWorkload(ctx, target)
	})
}

func (o *Options) ofSource(ctx context.Context, source cluster.Target) error {
	dependents, err := o.Reader.Dependents(ctx, source)
	if err != nil {
		return err
	}
	return o.Printer.SourceHistory(&inspect.SourceHistory{
		Format:    inspect.Format,
		Source:    source.Name,
		Story:     dependents.Story(),
		Unchecked: o.Reader.Unchecked.Notes(),
	})
}

func (o *Options) ofWorkload(ctx context.Context, target cluster.Target) error {
	revisions, err := o.Reader.Revisions(ctx, target)
	if err != nil {
		return err
	}
	standing, err := o.Reader.Get(ctx, target)
	if err != nil {
		return err
	}
	return o.Printer.History(inspect.HistoryOf(target.Name, revisions, standing.Record()))
}
