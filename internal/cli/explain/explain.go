// Package explain is the command that tells all about a workload or a source.
package explain

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp explain.
type Options struct {
	query.Selected
}

// NewCommand returns restamp explain.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{}
	cmd := &cobra.Command{
		Use:   "explain " + query.Usage,
		Short: "Say what rolls a workload and how to mend it, or what became of a source's change",
		Long: `For a workload, say what rolls it, what does not, and how to mend that.
For a ConfigMap or Secret, tell its last change and how each dependent fared,
and then who would roll for which key.`,
		Example: program.Examples("explain deploy/web", "explain statefulset db -n shop", "explain secret/db"),
		RunE:    query.RunE(o),
	}
	o.AddFlagsTo(cmd, program)
	o.Printer.AddFlagTo(cmd)
	return cmd
}

// Run prints an explanation of each.
func (o *Options) Run(ctx context.Context) error {
	return o.PrintEach(ctx, func(target cluster.Target, _ int) error {
		if target.IsSource() {
			return o.explainSource(ctx, target)
		}
		return o.explainWorkload(ctx, target)
	})
}

func (o *Options) explainSource(ctx context.Context, source cluster.Target) error {
	dependents, err := o.Reader.Dependents(ctx, source)
	if err != nil {
		return err
	}
	o.Reader.NoteOtherConsumers(source)
	preview := dependents.Preview()
	preview.Unchecked = o.Reader.Unchecked.Notes()
	return o.Printer.Preview(preview)
}

// explainWorkload describes it whether or not it has opted in.
func (o *Options) explainWorkload(ctx context.Context, target cluster.Target) error {
	standing, err := o.Reader.Get(ctx, target)
	if err != nil {
		return err
	}
	o.Reader.NoteIgnoredKinds(standing)
	o.Reader.NamePods = true
	description := o.Reader.Describe(ctx, standing)
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.Printer.Explanation(&inspect.Explanation{
		Format:    inspect.Format,
		Workload:  description.Workload,
		Unchecked: o.Reader.Unchecked.Notes(),
	})
}
