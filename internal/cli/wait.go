package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
)

const pollInterval = time.Second

func newWaitCommand(program Program) *cobra.Command {
	q := query{program: program}
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait (KIND/NAME ... | -l SELECTOR)",
		Short: "Wait until the pods have the current config, and exit with 1 if they will not",
		Long: `Wait until the pods of the workloads have the current config. A ConfigMap or Secret
stands for its dependents in the namespace, or with -A in all of them.

It exits with 1, naming the workload, as soon as one has failed, is held, halted or
blocked, or keeps old pods for another reason.`,
		Example:           examples(program.Name, "wait deploy/web", "wait secret/db --timeout 5m", "wait -l team=shop -A"),
		ValidArgsFunction: q.completeNames(sourceKinds()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			w := &waiter{inspector: in, shown: map[Name]string{}}
			if w.selection, err = q.selection(cmd.Context(), in, args); err != nil {
				return err
			}
			progress := cmd.OutOrStdout()
			if q.output == jsonOutput {
				progress = cmd.ErrOrStderr()
			}
			err = w.run(cmd.Context(), timeout, func(line string) { fmt.Fprintln(progress, Plain(line)) })
			if q.output == jsonOutput {
				err = errors.Join(err, q.print(cmd, &Status{Format: format, Workloads: nonNil(w.latest), Unchecked: in.skipped()}))
			}
			return err
		},
	}
	q.addTo(cmd)
	q.addAllNamespacesTo(cmd)
	q.addOutputTo(cmd)
	q.addSelectorTo(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "how long to wait; 0 looks once")
	return cmd
}

// A waiter polls a selection of workloads.
type waiter struct {
	*inspector
	selection selection
	deadline  time.Time

	// latest are the workloads as of the last poll.
	latest []Workload
	shown  map[Name]string
}

func (w *waiter) run(ctx context.Context, timeout time.Duration, show func(line string)) error {
	for w.deadline = time.Now().Add(timeout); ; {
		if err := w.poll(ctx); err != nil {
			return err
		}
		var waiting, stuck []string
		for _, one := range w.latest {
			line := one.summary(w.selection.namespace)
			if w.shown[one.Name] != line {
				w.shown[one.Name] = line
				show(line)
			}
			if w.isStuck(ctx, one) {
				stuck = append(stuck, line)
			} else if one.State != Current {
				waiting = append(waiting, line)
			}
		}
		switch {
		case len(stuck) > 0:
			return errors.New(strings.Join(stuck, "; "))
		case len(waiting) == 0:
			return nil
		case time.Now().After(w.deadline):
			return fmt.Errorf("timed out after %v: %s", timeout, advice.Names(waiting))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (w Workload) summary(home string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", w.from(home), w.State, w.Detail), ": ")
}

// poll reads the workloads before their sources, so that it sees every write that came before it.
func (w *waiter) poll(ctx context.Context) error {
	w.forget()
	found, err := w.findSome(ctx, w.selection)
	if err != nil {
		return err
	}
	w.latest = nil
	for _, s := range found {
		one, err := w.describeLive(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", one.from(w.selection.namespace), err)
		}
		w.latest = append(w.latest, one)
	}
	return ctx.Err()
}

// isStuck reports whether the workload needs someone to act, or cannot roll before the deadline.
func (w *waiter) isStuck(ctx context.Context, one Workload) bool {
	switch {
	case one.State == Blocked, one.State == NotOptedIn, one.State == OutOfScope, one.State == Unknown:
		return true
	case one.Due == nil:
		// A newer source may be the fix.
		return !one.changing && (one.State == Failed || one.State == RolledBack || one.State == Stale)
	}
	return w.outlasts(ctx, one)
}

// outlasts reports whether the wait of a rollout that is due will not end by itself before the deadline.
func (w *waiter) outlasts(ctx context.Context, one Workload) bool {
	switch due := one.Due; {
	case due.Waits == api.WaitHold:
		// The record may not show yet that the hold is lifted.
		return one.delay.Wait == api.WaitHold && (due.Until.IsZero() || due.Until.After(w.deadline))
	case due.Waits == api.WaitHalted && due.HaltedBy != nil:
		culprit, err := w.other(ctx, *due.HaltedBy)
		return err != nil || culprit.Due == nil && w.isStuck(ctx, culprit)
	case due.After != nil && slices.Contains(one.After, *due.After):
		// No cycle leads through After, so this ends.
		first, err := w.other(ctx, *due.After)
		return err == nil && first.State != Stale && first.State != Unknown && w.isStuck(ctx, first)
	default:
		return due.Waits == api.WaitDryRun || due.Waits == api.WaitHalted || due.Waits == api.WaitJob && one.suspended || due.Until.After(w.deadline)
	}
}

// other describes a workload that keeps one of the selection waiting.
func (w *waiter) other(ctx context.Context, name Name) (Workload, error) {
	kind, err := w.kindNamed(ctx, name.Kind)
	if err != nil {
		return Workload{}, err
	}
	o, err := w.get(ctx, workloadTarget(kind, name.Namespace, name.Name))
	if err != nil {
		return Workload{}, err
	}
	other, _ := w.describeLive(ctx, w.standingOf(ctx, o)) // Without a live answer, its record counts.
	return other, nil
}
