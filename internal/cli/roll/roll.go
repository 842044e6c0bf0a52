// Package roll is the command that starts a waiting rollout.
package roll

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// Options are those of restamp roll.
type Options struct {
	flags   *query.Flags
	printer printer.Printer

	reader    *cluster.Reader
	selection cluster.Selection
}

// NewCommand returns restamp roll.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{flags: query.NewFlags(program)}
	cmd := &cobra.Command{
		Use:   "roll KIND/NAME",
		Short: "Start one workload's waiting rollout now, and lift nothing else",
		Long: `Start the rollout that a workload is waiting for, whatever keeps it: a hold, a
window, a limit, a halt or the settle time. All of those stay in force for every
other workload, and for this one's next change. It also restarts a workload whose
pods are in doubt, as they can be after opting in. Otherwise it restarts nothing.`,
		Example:           program.Examples("roll deploy/web -n shop"),
		ValidArgsFunction: o.flags.CompleteNames(),
		RunE:              query.RunE(o),
	}
	o.flags.AddTo(cmd)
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

// Run has the webhook start the rollout within one write.
// So no request stays on the workload, where it could let a later change past a hold.
func (o *Options) Run(ctx context.Context) error {
	target := o.selection.Targets[0]
	named, err := o.reader.Get(ctx, target)
	if err != nil {
		return err
	}
	before, err := o.reader.Holder(ctx, named)
	if err != nil {
		return err
	}
	if inspect.HasDoubts(before) && o.reader.Describe(ctx, before).State == inspect.Current {
		// The webhook would go by the record's doubt, which the pods have settled since.
		return o.explainNoRollout(ctx, target.Name, before)
	}
	admitted, err := o.reader.Touch(ctx, before.Object, metav1.PatchOptions{FieldManager: api.RollManager})
	if err != nil {
		return err
	}

	after := o.reader.Standing(ctx, admitted)
	if last := after.View.Record.LastRollout(); last.At.After(before.View.Record.LastRollout().At) {
		o.printer.Linef("%s: the rollout for %s has started", target.Local(), advice.Names(last.For))
		return nil
	}
	return o.explainNoRollout(ctx, target.Name, after)
}

// explainNoRollout fails unless there was simply nothing to start.
func (o *Options) explainNoRollout(ctx context.Context, name inspect.Name, holder inspect.Standing) error {
	d, err := o.reader.Confirm(ctx, holder, o.reader.Describe(ctx, holder), &cluster.Comparison{})
	if err != nil {
		return err
	}
	d.Name = name
	jobRuns := holder.View.Kind.RunsJobs() && holder.Object.Progress().Phase == workload.Rolling
	switch {
	case d.State == inspect.Due && (d.Busy || jobRuns):
		return fmt.Errorf("%s is suspended, or has a Job that has yet to end: the next starts after that", name.Local())
	case d.State == inspect.Due, d.State == inspect.Pending:
		return fmt.Errorf("%s: restamp's webhook did not start the rollout: run kubectl restamp doctor", name.Local())
	case d.State == inspect.Current, d.State == inspect.Rolling, d.State == inspect.Unknown:
		o.printer.Linef("%s; no rollout waits", d.Summary(name.Namespace))
		return nil
	default:
		return fmt.Errorf("%s; no rollout can start", d.Summary(name.Namespace))
	}
}
