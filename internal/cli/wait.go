package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

const pollInterval = time.Second

func newWaitCommand(program Program) *cobra.Command {
	q := query{program: program}
	var selector string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait (KIND/NAME ... | -l SELECTOR)",
		Short: "Wait until the pods have the current config, and exit with 1 if they will not",
		Long: `Wait until the pods of the workloads have the current config. A ConfigMap or Secret
stands for its dependents in the namespace, or with -A in all of them.

It exits with 1, naming the workload, as soon as one has failed, is held, halted or
blocked, or keeps old pods for another reason.`,
		Example: examples(program.Name, "wait deploy/web", "wait secret/db --timeout 5m", "wait -l team=shop -A"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := q.inspector(cmd.Context())
			if err != nil {
				return err
			}
			w := &waiter{inspector: in, namespace: q.narrowedTo(in.Home), shown: map[Name]string{}}
			if w.selection, err = in.parseSelection(cmd.Context(), args, selector); err != nil {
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
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "wait for the opted-in workloads that match this label `selector`")
	cmd.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "how long to wait; 0 looks once")
	return cmd
}

// A waiter polls a selection of workloads.
type waiter struct {
	*inspector
	namespace string
	selection selection
	deadline  time.Time

	// all are the workloads in the namespace, and latest the selected ones, as of the last poll.
	all    []standing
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
			line := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", one.from(w.namespace), one.State, one.Detail), ": ")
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

// poll reads the workloads before their sources, so that it sees every write that came before it.
func (w *waiter) poll(ctx context.Context) error {
	w.now, w.all, w.latest = time.Now(), nil, nil
	clear(w.lookUps)
	if err := w.eachWorkload(ctx, w.namespace, func(o *workload.Object) { w.all = append(w.all, w.standingOf(ctx, o)) }); err != nil {
		return err
	}
	picked, err := w.selection.pick(w.all)
	if err != nil {
		return err
	}
	for _, s := range picked {
		if !s.Kind.BuiltIn() || slices.ContainsFunc(w.all, s.isTemplateOf) {
			return fmt.Errorf("%s: a custom controller runs its pods, and wait cannot tell when they are current", nameOf(s.Object).from(w.namespace))
		}
		one, err := w.describeLive(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", one.from(w.namespace), err)
		}
		w.latest = append(w.latest, one)
	}
	return ctx.Err()
}

// isTemplateOf reports whether the other is an Argo Rollout that takes this Deployment's template.
func (s standing) isTemplateOf(other standing) bool {
	if ref := other.Spec.WorkloadRef; ref != nil {
		return other.Metadata.Namespace == s.Metadata.Namespace && s.Kind.Kind == ref.Kind && s.Metadata.Name == ref.Name
	}
	return false
}

// describeLive has the webhook compare the sources' content where metadata leaves a doubt. A write that changes
// no consumed key may take hours to show in the record, and the caller may not be allowed to see a source at all.
func (w *waiter) describeLive(ctx context.Context, s standing) (Workload, error) {
	one := w.describe(ctx, s)
	unseen := slices.ContainsFunc(one.Sources, func(s Source) bool { return s.Basis != decide.FromMetadata && s.Trigger != decide.Excluded })
	doubtful := one.State == Blocked || one.Due == nil && (unseen || one.changing || one.State == Stale)
	if s.enrolment != workload.In || one.State == Unrecorded || !doubtful {
		return one, nil
	}
	reply, err := w.dynamic.Resource(s.Kind.Resource()).Namespace(one.Namespace).
		Patch(ctx, one.Name.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{FieldManager: api.CheckManager, DryRun: []string{metav1.DryRunAll}})
	if err == nil {
		if reply.GetResourceVersion() == s.Metadata.ResourceVersion {
			// The record in the answer raises a Deployment's generation, as if its controller were behind.
			reply.SetGeneration(s.Metadata.Generation)
		}
		s.Object, err = decode(s.Kind, reply)
	}
	if err == nil {
		if record, _ := s.Record(); record != nil && record.Checked {
			return w.describe(ctx, s), nil
		}
	}
	if unseen && apierrors.IsForbidden(err) {
		return one, errors.New("there is no telling whether its pods are current without the right to get its sources, or to patch it")
	}
	if unseen && one.State == Current {
		one.State, one.Detail = Pending, "restamp's webhook has not confirmed that its sources are unchanged"
	}
	return one, nil
}

// isStuck reports whether the workload needs someone to act, or cannot roll before the deadline.
func (w *waiter) isStuck(ctx context.Context, one Workload) bool {
	switch due := one.Due; {
	case one.State == Blocked, one.State == NotOptedIn, one.State == OutOfScope:
		return true
	case due == nil:
		// A newer source may be the fix.
		return !one.changing && (one.State == Failed || one.State == RolledBack || one.State == Stale)
	case due.Waits == api.WaitHold:
		// The record may not show yet that the hold is lifted.
		return slices.ContainsFunc(one.Troubles, func(t Trouble) bool { return t.Reason == "Held" })
	case due.Waits == api.WaitHalted && due.HaltedBy != nil:
		i := slices.IndexFunc(w.all, func(s standing) bool { return nameOf(s.Object) == *due.HaltedBy })
		if i < 0 {
			return true
		}
		culprit, _ := w.describeLive(ctx, w.all[i]) // Without a live answer, its record counts.
		return culprit.Due == nil && w.isStuck(ctx, culprit)
	default:
		return due.Waits == api.WaitDryRun || due.Waits == api.WaitHalted || due.Until.After(w.deadline)
	}
}
