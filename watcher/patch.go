package watcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

var errUndone = errors.New("the patch had no effect: an admission webhook undid it")

// patch writes a stamp, provided that the workload is still as the view shows it.
// That guard is what keeps a retry, or a second leader, from rolling twice.
func (w *watcher) patch(ctx context.Context, view *workload.View, stamp workload.Stamp) error {
	type object = map[string]any
	body := object{}
	switch {
	case stamp.Hash == view.Hash:
	case view.Restart:
		// Argo restarts the pods that are older than this, which it takes in whole seconds.
		body["spec"] = object{"restartAt": metav1.NewTime(time.Now().Add(time.Second))}
	default:
		body["metadata"] = object{"annotations": object{api.HashAnnotation: stamp.Hash}}
		for _, field := range slices.Backward(view.Kind.TemplatePath) {
			body = object{field: body}
		}
	}
	body["metadata"] = object{"resourceVersion": view.ResourceVersion, "annotations": object{api.RecordAnnotation: stamp.Record}}
	data, err := json.Marshal(body)
	if err != nil {
		return fmt.Errorf("encoding the patch: %w", err)
	}

	// The same body serves either way. The API server applies a strategic patch
	// without encoding the workload as JSON, but only for its own kinds.
	patchType := types.MergePatchType
	if view.Kind.BuiltIn() {
		patchType = types.StrategicMergePatchType
	}
	options := metav1.PatchOptions{FieldManager: api.FieldManager, FieldValidation: metav1.FieldValidationIgnore}
	patched, err := w.Metadata.Resource(view.Kind.Resource()).Namespace(view.Namespace).
		Patch(ctx, view.Name, patchType, data, options)
	if err != nil {
		return fmt.Errorf("patching: %w", err)
	}
	// Every patch changes the record. The resourceVersion may move without it, for managedFields alone.
	if patched.Annotations[api.RecordAnnotation] == view.Record {
		return errUndone
	}
	return nil
}
