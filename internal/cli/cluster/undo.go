package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/workload"
)

// PlanUndo says whether the workload's last rollout can be taken back.
// With a change, it is only taken back if it is for that change.
func (r *Reader) PlanUndo(
	ctx context.Context, w inspect.DescribedWorkload, change *inspect.LastChange,
) inspect.UndoPlan {
	facts := inspect.UndoFacts{DescribedWorkload: w, Change: change, Now: r.Now}
	if w.Record() != nil && w.View.Kind.HasRevisions() {
		var err error
		if facts.Revisions, err = r.Revisions(ctx, TargetOf(w.Standing)); err != nil {
			facts.RevisionsUnlisted = Why(err)
		}
	}
	plan := inspect.PlanUndo(facts)
	if plan.To != nil && w.View.Pinned() && w.Terms().Pinning.On() {
		plan.WithCopy = r.withCopy(ctx, plan.To)
	}
	return plan
}

// withCopy names the sources of which the revision has all its copies, as far as the caller can tell.
func (r *Reader) withCopy(ctx context.Context, to *revision.Revision) []string {
	var pinned, lost []string
	for _, c := range pin.Copies(to) {
		pinned = append(pinned, c.Pin.Ref)
		if _, err := r.Meta(ctx, SourceTarget(c.Ref)); err != nil {
			lost = append(lost, c.Pin.Ref)
		}
	}
	return api.Without(pinned, lost)
}

// GoBack gives the workload the stamp of the revision, and returns it as admitted.
// It writes nothing else, so that it can undo no release and restores no annotation.
func (r *Reader) GoBack(ctx context.Context, o *workload.Object, to *revision.Revision) (*workload.Object, error) {
	now := o.Stamp()
	operations := []jsonpatch.Operation{
		jsonpatch.NewOperation("test", templateAnnotation(o.Kind, api.HashAnnotation), now.Hash),
	}
	for _, key := range []string{api.HashAnnotation, api.PinsAnnotation} {
		path := templateAnnotation(o.Kind, key)
		if value := to.Template.Annotations[key]; value != "" {
			operations = append(operations, jsonpatch.NewOperation("add", path, value))
		} else if o.Spec.Template.Meta().Annotations[key] != "" {
			operations = append(operations, jsonpatch.NewOperation("remove", path, nil))
		}
	}
	body, encodeErr := json.Marshal(operations)

	workloads := r.dynamic.Resource(o.Kind.Resource()).Namespace(o.Metadata.Namespace)
	options := metav1.PatchOptions{FieldManager: api.UndoManager}
	admitted, err := workloads.Patch(ctx, o.Metadata.Name, types.JSONPatchType, body, options)
	if err := cmp.Or(encodeErr, err); err != nil {
		return nil, err
	}
	return decode(o.Kind, admitted)
}

// templateAnnotation is a JSON pointer.
func templateAnnotation(kind *workload.Kind, key string) string {
	path := slices.Concat(kind.TemplatePath, []string{"metadata", "annotations", strings.ReplaceAll(key, "/", "~1")})
	return "/" + strings.Join(path, "/")
}
