// Package roll is the command that starts a waiting rollout.
package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// Options are those of restamp roll.
type Options struct {
	query.Selected
}

// NewCommand returns restamp roll.
func NewCommand(program query.Program) *cobra.Command {
	o := &Options{}
	cmd := &cobra.Command{
		Use:   "roll " + query.Usage,
		Short: "Start waiting rollouts now, and lift nothing else",
		Long: `Start the rollout that each workload is waiting for, whatever keeps it: a hold, a
window, a limit, a halt or the settle time. All of those stay in force for other
workloads, and for the next change. A ConfigMap or Secret stands for its dependents.

It also restarts a workload whose pods may have old config, as after opting in,
and one whose restamp.io/pin has yet to take effect. Otherwise it restarts nothing.`,
		Example: program.Examples("roll deploy/web -n shop", "roll secret/db", "roll -l team=shop"),
		RunE:    query.RunE(o),
	}
	o.AddFlagsTo(cmd, program)
	o.Flags.AddAllNamespacesTo(cmd)
	return cmd
}

// Run goes on after an error, so that one workload's trouble keeps no other waiting.
func (o *Options) Run(ctx context.Context) error {
	found, err := o.Reader.FindSome(ctx, o.Selection)
	if err != nil {
		return err
	}
	var failures []error
	for _, named := range found {
		failures = append(failures, o.roll(ctx, named))
	}
	return errors.Join(failures...)
}

// roll has the webhook start the rollout within one write.
// So no request stays on the workload, where it could let a later change past a hold.
func (o *Options) roll(ctx context.Context, named inspect.Standing) error {
	name := named.Name()
	before, err := o.Reader.Holder(ctx, named)
	if err != nil {
		return err
	}
	if inspect.HasDoubts(before) {
		// The webhook would go by the record's doubt, which the pods may have settled since.
		if d := o.Reader.Describe(ctx, before); d.State == inspect.Current && !d.PinPending {
			return o.explainNoRollout(ctx, name, before)
		}
	}
	admitted, err := o.Reader.Touch(ctx, before.Object, metav1.PatchOptions{FieldManager: api.RollManager})
	if err != nil {
		return err
	}

	after := o.Reader.Standing(ctx, admitted)
	if last := after.View.Record.LastRollout(); last.At.After(before.View.Record.LastRollout().At) {
		why := cmp.Or(advice.Names(last.For), "its pins")
		o.Printer.Linef("%s: the rollout for %s has started", name.From(o.Selection.Namespace), why)
		return nil
	}
	return o.explainNoRollout(ctx, name, after)
}

// explainNoRollout fails unless there was simply nothing to start.
func (o *Options) explainNoRollout(ctx context.Context, name inspect.Name, holder inspect.Standing) error {
	d, err := o.Reader.Confirm(ctx, holder, o.Reader.Describe(ctx, holder), &cluster.Comparison{})
	if err != nil {
		return err
	}
	d.Name = name
	home := o.Selection.Namespace
	jobRuns := holder.View.Kind.RunsJobs() && holder.Object.Progress().Phase == workload.Rolling
	switch {
	case d.State == inspect.Due && (d.Busy || jobRuns):
		return fmt.Errorf("%s is suspended, or has a Job that has yet to end: the next starts after that", name.From(home))
	case d.State == inspect.Due, d.State == inspect.Pending:
		return fmt.Errorf("%s: restamp's webhook did not start the rollout: run kubectl restamp doctor", name.From(home))
	case d.State == inspect.Current, d.State == inspect.Rolling, d.State == inspect.Unknown:
		o.Printer.Linef("%s; no rollout waits", d.Summary(home))
		return nil
	default:
		return fmt.Errorf("%s; no rollout can start", d.Summary(home))
	}
}
