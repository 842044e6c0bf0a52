// Package explain is the command that tells all about a workload or a source.
package explain

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp explain.
type Options struct {
	flags   *query.Flags
	printer printer.Printer

	reader    *cluster.Reader
	selection cluster.Selection
}

// NewCommand returns restamp explain.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "explain " + query.Usage,
		Short: "Say what rolls a workload and how to mend it, or what became of a source's change",
		Long: `For a workload, say what rolls it, what does not, and how to mend that.
For a ConfigMap or Secret, tell its last change and how each dependent fared,
and then who would roll for which key.`,
		Example:           program.Examples("explain deploy/web", "explain statefulset db -n shop", "explain secret/db"),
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

// Run prints an explanation of each.
func (o *Options) Run(ctx context.Context) error {
	targets, err := o.reader.Objects(ctx, o.selection)
	if err != nil {
		return err
	}
	return printer.Each(&o.printer, targets, func(target cluster.Target) error {
		defer o.reader.Unchecked.Clear()
		if target.IsSource() {
			return o.explainSource(ctx, target)
		}
		return o.explainWorkload(ctx, target)
	})
}

func (o *Options) explainSource(ctx context.Context, source cluster.Target) error {
	dependents, err := o.reader.Dependents(ctx, source)
	if err != nil {
		return err
	}
	o.reader.NoteOtherConsumers(source)
	preview := dependents.Preview()
	preview.Unchecked = o.reader.Unchecked.Notes()
	return o.printer.Preview(preview)
}

// explainWorkload describes it whether or not it has opted in.
func (o *Options) explainWorkload(ctx context.Context, target cluster.Target) error {
	standing, err := o.reader.Get(ctx, target)
	if err != nil {
		return err
	}
	o.reader.NoteIgnoredKinds(standing)
	o.reader.NamePods = true
	description := o.reader.Describe(ctx, standing)
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.printer.Explanation(&inspect.Explanation{
		Format:    inspect.Format,
		Workload:  description.Workload,
		Unchecked: o.reader.Unchecked.Notes(),
	})
}
