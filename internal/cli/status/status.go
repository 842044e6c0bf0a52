// Package status is the command that lists workloads with their state.
package status

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// Options are those of restamp status.
type Options struct {
	flags    *query.Flags
	printer  printer.Printer
	states   stateList
	bySource bool
	watch    bool

	reader    *cluster.Reader
	selection cluster.Selection
}

// NewCommand returns restamp status.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "status [" + strings.Trim(query.Usage, "()") + "]",
		Short: "List the workloads that have opted in, with their state, and the holds in force",
		Long: `List the workloads that have opted in, with their state, and the holds in force.
A ConfigMap or Secret stands for its dependents. AGE is how long a rollout has
been waiting, or else how old the pod template is. -o wide adds the sources.`,
		Example: program.Examples(
			"status -n shop",
			"status -A --state waiting,failed",
			"status secret/db -w",
			"status --by-source",
		),
		ValidArgsFunction: o.flags.CompleteNames(query.SourceKinds()...),
		RunE:              query.RunE(o),
	}
	o.flags.AddTo(cmd)
	o.flags.AddAllNamespacesTo(cmd)
	o.flags.AddSelectionTo(cmd)
	o.printer.AddFlagTo(cmd)
	o.states.addFlagTo(cmd)
	cmd.Flags().BoolVar(&o.bySource, "by-source", false, "list each source with the workloads that depend on it")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "then print each workload whose state changes")
	cmd.MarkFlagsMutuallyExclusive("by-source", "watch")
	return cmd
}

// Complete connects, and resolves the arguments.
func (o *Options) Complete(cmd *cobra.Command, args []string) (err error) {
	o.printer.Out = cmd.OutOrStdout()
	o.reader, o.selection, err = o.flags.Select(cmd, args)
	o.selection.NotOptedIn = slices.Contains(o.states, inspect.NotOptedIn)
	return err
}

// Validate checks the selection.
func (o *Options) Validate() error { return o.selection.Validate() }

// Run prints the status.
func (o *Options) Run(ctx context.Context) error {
	status, err := o.status(ctx)
	if err != nil {
		return err
	}
	if o.bySource {
		return o.printer.Dependencies(status.BySource())
	}
	if err := o.printer.Status(status); err != nil {
		return err
	}
	if o.watch {
		return o.watchFrom(ctx, status)
	}
	return nil
}

// status keeps the holds of the workloads that --state leaves out.
func (o *Options) status(ctx context.Context) (*inspect.Status, error) {
	status, err := o.reader.Status(ctx, o.selection)
	if err != nil {
		return nil, err
	}
	unwanted := func(w inspect.Workload) bool { return !o.states.matches(w.State) }
	status.Workloads = slices.DeleteFunc(status.Workloads, unwanted)
	return status, nil
}
