package webhook

import (
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// keepRestart sets an Argo Rollout's restartAt as its record calls for. It is to a restart in place what the
// hash is to a rollout: a write that dropped it would leave the remaining pods on the old config.
func keepRestart(object *workload.Object, admitted stamp) []jsonpatch.Operation {
	if !object.Kind.IsArgoRollout() {
		return nil
	}
	record, _ := api.ParseRecord(admitted.Record) // Without one, nothing is called for.
	if at := record.LastRollout().RestartAt(); object.Spec.RestartAt.Before(at) {
		return []jsonpatch.Operation{jsonpatch.NewOperation("add", "/spec/restartAt", at.UTC().Format(time.RFC3339))}
	}
	return nil
}

// keepOptIn puts back the label that the watcher has given a Deployment for an Argo Rollout, since the Deployment's
// manifest does not have it. It edits the incoming object, and returns the operations that do the same.
func (r *request) keepOptIn() []jsonpatch.Operation {
	meta := &r.incoming.Metadata
	by := r.stored.Metadata.Annotations[api.EnabledByAnnotation]
	if by == "" || r.fromWatcher || metav1.HasLabel(*meta, api.EnabledLabel) {
		return nil
	}
	operations := slices.Concat(
		annotations{api.EnabledLabel: "true"}.patch("/metadata/labels", meta.Labels),
		annotations{api.EnabledByAnnotation: by}.patch("/metadata/annotations", meta.Annotations),
	)
	metav1.SetMetaDataLabel(meta, api.EnabledLabel, "true")
	metav1.SetMetaDataAnnotation(meta, api.EnabledByAnnotation, by)
	return operations
}
