package cli

import (
	"context"
	"errors"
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
	reply, err := in.dynamic.Resource(s.Kind.Resource()).Namespace(s.Metadata.Namespace).Patch(ctx, s.Metadata.Name, types.MergePatchType, []byte("{}"), options)
	if err != nil {
		return nil, err
	}
	if reply.GetResourceVersion() == s.Metadata.ResourceVersion {
		// The record in a dry run's answer raises a Deployment's generation, as if its controller were behind.
		reply.SetGeneration(s.Metadata.Generation)
	}
	return decode(s.Kind, reply)
}

// describeLive has the webhook compare the sources' content where metadata leaves a doubt. A write that changes
// no consumed key may take hours to show in the record, and the caller may not be allowed to see a source at all.
func (in *inspector) describeLive(ctx context.Context, s standing) (Workload, error) {
	one := in.describe(ctx, s)
	unseen := slices.ContainsFunc(one.Sources, func(s Source) bool { return s.Basis != decide.FromMetadata && s.Trigger != decide.Excluded })
	doubtful := one.State == Blocked || one.Due == nil && (unseen || one.changing || one.State == Stale)
	if !doubtful || one.State == Unrecorded || one.State == NotOptedIn || one.State == OutOfScope {
		return one, nil
	}
	holder, err := in.holderOf(ctx, s)
	if err == nil {
		holder.Object, err = in.ask(ctx, holder, metav1.PatchOptions{FieldManager: api.CheckManager, DryRun: []string{metav1.DryRunAll}})
	}
	if err == nil {
		if record, _ := holder.Record(); record != nil && record.Checked {
			checked := in.describe(ctx, holder)
			checked.Name, checked.TemplateFrom = one.Name, one.TemplateFrom
			return checked, nil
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
