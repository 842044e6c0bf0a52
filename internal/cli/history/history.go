// Package history has the commands about a workload's revisions: history and diff.
package history

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp history.
type Options struct {
	flags   *query.Flags
	printer printer.Printer

	reader    *cluster.Reader
	selection cluster.Selection
}

// NewCommand returns restamp history.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "history " + query.Usage,
		Short: "List a workload's revisions, or tell a source's last change",
		Long: `For a workload, list its revisions, each with its cause and what differed.
For a ConfigMap or Secret, tell its last change, and how each dependent fared.`,
		Example:           program.Examples("history deploy/web", "history cm/shared"),
		ValidArgsFunction: o.flags.CompleteNames(query.SourceKinds()...),
		RunE:              query.RunE(o),
	}
	o.flags.AddTo(cmd)
	o.flags.AddSelectionTo(cmd)
	o.printer.AddFlagTo(cmd)
	return cmd
}

// Complete connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, o.selection, err = o.flags.Select(cmd, args)
	return err
}

// Validate wants some selection.
func (o *Options) Validate() error { return o.selection.RequireValid() }

// Run prints a history of each.
func (o *Options) Run(ctx context.Context) error {
	targets, err := o.reader.Objects(ctx, o.selection)
	if err != nil {
		return err
	}
	return printer.Each(&o.printer, targets, func(target cluster.Target) error {
		defer o.reader.Unchecked.Clear()
		if target.IsSource() {
			return o.ofSource(ctx, target)
		}
		o.printer.Title(target.From(o.selection.Namespace), len(targets))
		return o.ofWorkload(ctx, target)
	})
}

func (o *Options) ofSource(ctx context.Context, source cluster.Target) error {
	dependents, err := o.reader.Dependents(ctx, source)
	if err != nil {
		return err
	}
	return o.printer.SourceHistory(&inspect.SourceHistory{
		Format:    inspect.Format,
		Source:    source.Name,
		Story:     dependents.Story(),
		Unchecked: o.reader.Unchecked.Notes(),
	})
}

func (o *Options) ofWorkload(ctx context.Context, target cluster.Target) error {
	revisions, err := o.reader.Revisions(ctx, target)
	if err != nil {
		return err
	}
	standing, err := o.reader.Get(ctx, target)
	if err != nil {
		return err
	}
	return o.printer.History(inspect.HistoryOf(target.Name, revisions, standing.Record()))
}
