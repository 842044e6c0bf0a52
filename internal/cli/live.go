package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// ask sends a patch that changes nothing, and returns the workload as the webhook has admitted it.
func (in *inspector) ask(ctx context.Context, s standing, options metav1.PatchOptions) (*workload.Object, error) {
	reply, err := in.dynamic.Resource(s.Kind.Resource()).
		Namespace(s.Metadata.Namespace).
		Patch(ctx, s.Metadata.Name, types.MergePatchType, []byte("{}"), options)
	if err != nil {
		return nil, err
	}
	return decode(s.Kind, reply)
}

// describeLive is describe for someone who acts on the answer.
func (in *inspector) describeLive(ctx context.Context, s standing) (Workload, error) {
	return in.confirm(ctx, s, in.describe(ctx, s), &check{})
}

// A check is the webhook's comparison of a workload's record with the live sources.
type check struct {
	// of sums up what the answer depends on. It is empty if the check is worth repeating anyway.
	of string
	// record is empty if the webhook did not answer.
	record string
	err    error
}

// confirm has the webhook compare the sources' content where metadata leaves a doubt. A write that changes
// no consumed key may take hours to show in the record, and the caller may not be allowed to see a source at all.
// It asks only if the last check no longer holds, and then puts the new one in its place.
func (in *inspector) confirm(ctx context.Context, s standing, one Workload, last *check) (Workload, error) {
	unseen := slices.ContainsFunc(
		one.Sources,
		func(s Source) bool { return s.Basis != decide.FromMetadata && s.Trigger != decide.Excluded },
	)
	doubtful := one.State == Blocked || one.Due == nil && (unseen || one.changing || one.State == Stale)
	if !doubtful || one.State == Unrecorded || one.State == NotOptedIn || one.State == OutOfScope {
		return one, nil
	}
	holder, err := in.holderOf(ctx, s)
	if err != nil {
		*last = check{err: err}
	} else if of := one.comparedWith(holder.Object); unseen || last.of != of {
		*last = in.check(ctx, holder, of)
	}

	if last.record != "" {
		holder.Object = holder.WithRecord(last.record)
		checked := in.describe(ctx, holder)
		checked.Name, checked.TemplateFrom = one.Name, one.TemplateFrom
		return checked, nil
	}
	if unseen && apierrors.IsForbidden(last.err) {
		return one, errors.New("there is no telling whether its pods are current without the right to get its sources, " +
			"or to patch it")
	}
	if unseen && one.State == Current {
		one.State, one.Detail = Pending, "restamp's webhook has not confirmed that its sources are unchanged"
	}
	return one, nil
}

// comparedWith sums up the workload's spec and record, and the version of each source.
func (w Workload) comparedWith(holder *workload.Object) string {
	return fmt.Sprint(holder.Metadata.UID, holder.TemplateSum(), holder.RecordSum(), w.Sources, w.versions)
}

// check makes one dry run. One that gets no answer is worth repeating, unless it is forbidden.
func (in *inspector) check(ctx context.Context, holder standing, of string) check {
	admitted, err := in.ask(
		ctx,
		holder,
		metav1.PatchOptions{FieldManager: api.CheckManager, DryRun: []string{metav1.DryRunAll}},
	)
	if apierrors.IsForbidden(err) {
		return check{of: of, err: err}
	} else if err != nil {
		return check{err: err}
	}
	record, _ := admitted.Record()
	// After a write to the workload, the answer may be about a rollout that the caller's copy does not show.
	outdated := admitted.TemplateSum() != holder.TemplateSum() || admitted.Stamp().Hash != holder.Stamp().Hash
	stored, _ := holder.Record()
	if record == nil || !record.Checked || outdated || !record.LastRollout().At.Equal(stored.LastRollout().At) {
		return check{}
	}
	return check{of: of, record: admitted.Stamp().Record}
}
