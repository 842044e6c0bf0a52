package hold

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/setting"
)

// fieldManager owns the holds that the command sets. Flux removes what kubectl has set, and leaves others' fields.
const fieldManager = "restamp-hold"

// Set gives the object a hold on these terms, in place of any that it has. It returns the object as it is then.
func Set(
	ctx context.Context, reader *cluster.Reader, target cluster.Target, uid types.UID, terms setting.Hold,
) (*metav1.ObjectMeta, error) {
	annotations := map[string]string{api.HoldAnnotation: "true"}
	if terms.Reason != "" {
		annotations[api.HoldReasonAnnotation] = terms.Reason
	}
	if !terms.Until.IsZero() {
		annotations[api.HoldUntilAnnotation] = terms.Until.Format(time.RFC3339)
	}
	applied, err := apply(ctx, reader, target, uid, annotations)
	if err != nil {
		return nil, err
	}
	// An earlier hold's end must not cut this one short.
	return removeHoldKeys(ctx, reader, target, applied, annotations)
}

// apply sets the annotations server-side, which makes the command an owner even of a hold that kubectl has set before.
// The UID keeps it from creating an object that has just been deleted.
func apply(
	ctx context.Context, reader *cluster.Reader, target cluster.Target, uid types.UID, annotations map[string]string,
) (*metav1.ObjectMeta, error) {
	body, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: target.Resource.GroupVersion().String(), Kind: target.APIKind},
		ObjectMeta: metav1.ObjectMeta{Name: target.Name.Name, UID: uid, Annotations: annotations},
	})
	if err != nil {
		return nil, err
	}
	return patch(ctx, reader, target, types.ApplyPatchType, body)
}

// removeHoldKeys removes the labels and annotations of a hold, but for the annotations to keep.
func removeHoldKeys(
	ctx context.Context, reader *cluster.Reader, target cluster.Target, object *metav1.ObjectMeta, keep map[string]string,
) (*metav1.ObjectMeta, error) {
	removal := cluster.MetadataPatch{Labels: cluster.Edits{}, Annotations: cluster.Edits{}}
	for _, key := range setting.HoldKeys(object.Labels) {
		removal.Labels[key] = nil
	}
	for _, key := range setting.HoldKeys(object.Annotations) {
		if _, kept := keep[key]; !kept {
			removal.Annotations[key] = nil
		}
	}
	if len(removal.Labels)+len(removal.Annotations) == 0 {
		return object, nil
	}
	return patch(ctx, reader, target, types.MergePatchType, removal.JSON())
}

// patch asks for metadata in return, so that no source's data reaches the caller.
func patch(
	ctx context.Context, reader *cluster.Reader, target cluster.Target, patchType types.PatchType, body []byte,
) (*metav1.ObjectMeta, error) {
	options := metav1.PatchOptions{FieldManager: fieldManager}
	if patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	objects := reader.Metadata.Resource(target.Resource).Namespace(target.Namespace)
	patched, err := objects.Patch(ctx, target.Name.Name, patchType, body, options)
	if err != nil {
		return nil, err
	}
	return &patched.ObjectMeta, nil
}

// warnOfOtherAppliers names the tools whose manifests have the hold annotation.
func (o *targetOptions) warnOfOtherAppliers(object *metav1.ObjectMeta, consequence string) {
	for _, write := range object.ManagedFields {
		byOtherApplier := write.Operation == metav1.ManagedFieldsOperationApply && write.Manager != fieldManager
		if byOtherApplier && api.Owns(write, api.HoldAnnotation) {
			const warning = "  %s applies %s too, and %s: change it in the manifest"
			o.Printer.Linef(warning, write.Manager, api.HoldAnnotation, consequence)
		}
	}
}
