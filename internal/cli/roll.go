package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

func newRollCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:   "roll KIND/NAME",
		Short: "Start one workload's waiting rollout now, and lift nothing else",
		Long: `Start the rollout that a workload is waiting for, whatever keeps it: a hold, a
window, a limit, a halt or the settle time. All of those stay in force for every
other workload, and for this one's next change. With no change waiting, it
restarts nothing.`,
		Example:           examples(program.Name, "roll deploy/web -n shop"),
		ValidArgsFunction: q.completeNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, t, err := q.oneWorkload(cmd.Context(), args)
			if err != nil {
				return err
			}
			outcome, err := in.Roll(cmd.Context(), t)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), Plain(outcome))
			}
			return err
		},
	}
	q.addTo(cmd)
	return cmd
}

// Roll has the webhook start the rollout within one write.
// So no request stays on the workload, where it could let a later change past a hold.
func (in *inspector) Roll(ctx context.Context, t target) (outcome string, err error) {
	o, err := in.get(ctx, t)
	if err != nil {
		return "", err
	}
	holder, err := in.holderOf(ctx, in.standingOf(ctx, o))
	if err != nil {
		return "", err
	}
	before, _ := holder.Record()
	if holder.Object, err = in.ask(ctx, holder, metav1.PatchOptions{FieldManager: api.RollManager}); err != nil {
		return "", err
	}
	if after, _ := holder.Record(); after.LastRollout().At.After(before.LastRollout().At) {
		return fmt.Sprintf("%s: the rollout for %s has started", t.from(t.Namespace), advice.Names(after.Rollout.For)), nil
	}

	w, err := in.describeLive(ctx, holder)
	w.Name = t.Name
	switch {
	case err != nil:
		return "", err
	case w.State == Due && (w.busy || holder.Kind.RunsJobs() && holder.Progress().Phase == workload.Rolling):
		return "", fmt.Errorf("%s is suspended, or has a Job that has yet to end: "+
			"the next starts after that", t.from(t.Namespace))
	case w.State == Due, w.State == Pending:
		return "", fmt.Errorf("%s: restamp's webhook did not start the rollout: "+
			"run kubectl restamp doctor", t.from(t.Namespace))
	case w.State == Current, w.State == Rolling, w.State == Unknown:
		return w.summary(t.Namespace) + "; no rollout waits", nil
	default:
		return "", errors.New(w.summary(t.Namespace) + "; no rollout can start")
	}
}
