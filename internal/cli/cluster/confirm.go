package cluster

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// Touch sends a patch that changes nothing, and returns the workload as the webhook has admitted it.
// The field manager in the options tells the webhook what is wanted of it.
func (r *Reader) Touch(ctx context.Context, o *workload.Object, options metav1.PatchOptions) (*workload.Object, error) {
	workloads := r.dynamic.Resource(o.Kind.Resource()).Namespace(o.Metadata.Namespace)
	admitted, err := workloads.Patch(ctx, o.Metadata.Name, types.MergePatchType, []byte("{}"), options)
	if err != nil {
		return nil, err
	}
	return decode(o.Kind, admitted)
}

// A Comparison is the webhook's comparison of a workload's record with the live sources. The zero value is none.
type Comparison struct {
	// inputs sums up what the answer depends on. It is empty if asking again may bring another answer anyway.
	inputs string
	// record is empty if the webhook did not answer.
	record    string
	forbidden bool
}

var errNoTelling = errors.New("there is no telling whether its pods are current " +
	"without the right to get its sources, or to patch it")

// Confirm has the webhook compare the sources' content where their metadata leaves a doubt about the description.
// It asks only if the last comparison no longer holds, and then puts the new one in its place.
func (r *Reader) Confirm(
	ctx context.Context, s inspect.Standing, d inspect.Description, last *Comparison,
) (inspect.Description, error) {
	if !d.InDoubt() {
		return d, nil
	}
	unseen := d.HasUnseenSource()
	holder, err := r.Holder(ctx, s)
	if err != nil {
		*last = Comparison{forbidden: apierrors.IsForbidden(err)}
	} else if inputs := inputsOf(holder.View, d); unseen || last.inputs != inputs {
		*last = r.compare(ctx, holder.Object, inputs)
	}

	switch {
	case last.record != "":
		confirmed := r.Describe(ctx, r.Standing(ctx, holder.Object.WithRecord(last.record)))
		confirmed.Name = d.Name
		confirmed.TemplateFrom = d.TemplateFrom
		return confirmed, nil
	case unseen && last.forbidden:
		return d, errNoTelling
	case unseen && d.State == inspect.Current:
		d.State = inspect.Pending
		d.Detail = "restamp's webhook has not confirmed that its sources are unchanged"
	}
	return d, nil
}

// inputsOf sums up the workload's spec and record, and the version of each source.
func inputsOf(holder *workload.View, d inspect.Description) string {
	return fmt.Sprint(holder.UID, holder.Template, holder.RecordSum, d.Sources, d.Versions)
}

// compare makes one dry run. One that gets no answer is worth repeating, unless it is forbidden.
func (r *Reader) compare(ctx context.Context, holder *workload.Object, inputs string) Comparison {
	options := metav1.PatchOptions{FieldManager: api.CheckManager, DryRun: []string{metav1.DryRunAll}}
	admitted, err := r.Touch(ctx, holder, options)
	switch {
	case apierrors.IsForbidden(err):
		return Comparison{inputs: inputs, forbidden: true}
	case err != nil, !answers(admitted, holder):
		return Comparison{}
	default:
		return Comparison{inputs: inputs, record: admitted.Stamp().Record}
	}
}

// answers reports whether the webhook has compared the workload that the caller has.
// After a write to that, the answer may be about a rollout that the caller's copy does not show.
func answers(admitted, asked *workload.Object) bool {
	answer, _ := admitted.Record()
	if answer == nil || !answer.Checked {
		return false
	}
	stored, _ := asked.Record()
	sameTemplate := admitted.TemplateSum() == asked.TemplateSum() && admitted.Stamp().Hash == asked.Stamp().Hash
	return sameTemplate && answer.LastRollout().At.Equal(stored.LastRollout().At)
}
