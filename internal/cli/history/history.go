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
		Use:               "history KIND/NAME",
		Short:             "List a workload's revisions, each with its cause and what differed",
		Example:           program.Examples("history deploy/web"),
		ValidArgsFunction: o.flags.CompleteNames(),
		RunE:              query.RunE(o),
	}
	o.flags.AddTo(cmd)
	o.printer.AddFlagTo(cmd)
	return cmd
}

// Complete connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, o.selection, err = o.flags.Select(cmd.Context(), args)
	return err
}

// Validate wants one workload.
func (o *Options) Validate() error { return cluster.WantOneWorkload(o.selection.Targets) }

// Run prints the revisions.
func (o *Options) Run(ctx context.Context) error {
	target := o.selection.Targets[0]
	revisions, err := o.reader.Revisions(ctx, target)
	if err != nil {
		return err
	}
	return o.printer.History(inspect.HistoryOf(target.Name, revisions))
}
