// Package explain is the command that tells all about one workload, or previews an edit of one source.
package explain

import (
	"context"
	"errors"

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
		Use:   "explain KIND/NAME",
		Short: "Say what rolls a workload and how to mend it, or what an edit of a source would roll",
		Long: `For a workload, say what rolls it, what does not, and how to mend that.
For a ConfigMap or Secret, say who would roll for which key, and who would wait.`,
		Example:           program.Examples("explain deploy/web", "explain statefulset db -n shop", "explain secret/db"),
		ValidArgsFunction: o.flags.CompleteNames(query.SourceKinds()...),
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

// Validate wants one workload or source.
func (o *Options) Validate() error {
	if targets := o.selection.Targets; len(targets) != 1 || targets[0].IsNamespace() {
		return errors.New("name one workload or source as KIND/NAME, such as deploy/web or secret/db")
	}
	return nil
}

// Run prints the explanation.
func (o *Options) Run(ctx context.Context) error {
	target := o.selection.Targets[0]
	if target.IsSource() {
		return o.previewEdit(ctx, target)
	}
	return o.explainWorkload(ctx, target)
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
