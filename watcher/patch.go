package watcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

// checkTimeout is for finding out what became of a patch, which may have used up the reconcile's time.
const checkTimeout = 5 * time.Second

var (
	errUndone = errors.New("the patch had no effect: an admission webhook undid it")
	errNoRoom = errors.New("there is no room for " + api.RecordAnnotation + ", since a workload's annotations " +
		"are limited to 256 KiB in all: shorten the others")
)

// A patchMode says whether a patch is to be stored, and how.
type patchMode uint8

const (
	forReal patchMode = iota
	asDryRun
	// throughStatus writes the record through the status subresource. The built-in kinds
	// take annotations there too, and drop whatever an admission webhook does to the spec.
	throughStatus
)

// patch writes the plan's stamp, provided that the workload is as the plan found it, and
// returns the result. That guard is what keeps a retry, or a second leader, from rolling twice.
//
// The first try is guarded by the resourceVersion, which is the cheapest. If only the
// status has changed, the second is guarded by everything else, so that a busy workload cannot starve it.
func (r *reconciler) patch(ctx context.Context, p *plan, mode patchMode) (*workload.Object, error) {
	w := r.workload
	record := p.Record.String()
	if len(record) > w.RecordRoom {
		return nil, errNoRoom
	}
	// The API server applies a strategic patch without encoding the workload as JSON, but only for its own kinds.
	patchType := types.MergePatchType
	body := mergePatch(w.View, p.Hash, p.Pins, record)
	if w.Kind.BuiltIn() {
		patchType = types.StrategicMergePatchType
	}
	for {
		patched, err := r.send(ctx, patchType, body, p, mode)
		if err == nil {
			if mode != asDryRun {
				// The resourceVersion may move without the record, for managedFields alone.
				if patched.RecordSum() == w.RecordSum {
					return nil, errUndone
				}
				r.beginLag(nil)
			}
			if patched.Stamp().Record == "" && len(record) > patched.RecordRoom() {
				// The other annotations have grown meanwhile.
				return nil, errNoRoom
			}
			return patched, nil
		}

		// No error proves that nothing was stored: client-go repeats a request that has timed out, which then conflicts.
		current, unknown := r.liveAfterPatch(ctx)
		switch {
		case unknown != nil:
			r.beginLag(p)
			return nil, err
		case current.Object != nil && current.Stamp().Record == record:
			r.beginLag(nil)
			return current.Object, nil
		case !current.Same:
			r.beginLag(nil)
			return nil, live.ErrOutdated
		case !apierrors.IsConflict(err) || patchType == types.JSONPatchType:
			return nil, err
		}
		patchType = types.JSONPatchType
		if body, err = ignoringStatus(body, current.JSON, w.Kind.TemplatePath[0]); err != nil {
			return nil, fmt.Errorf("encoding the patch: %w", err)
		}
	}
}

func (r *reconciler) liveAfterPatch(ctx context.Context) (cache.Live, error) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return r.cache.Live(ctx, r.workload)
}

func (r *reconciler) send(
	ctx context.Context,
	patchType types.PatchType,
	body []byte,
	p *plan,
	mode patchMode,
) (*workload.Object, error) {
	w := r.workload
	request := feed.Request(r.Client.CoreV1().RESTClient().Patch(patchType), w.Kind.Resource(), w.Namespace).Name(w.Name).
		Param("fieldManager", api.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore).Body(body)
	if mode == asDryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if mode == throughStatus {
		request.SubResource("status")
	}
	if p.Outcome == decide.Roll {
		// Only a write of the record alone has to check the template afterwards.
		request.SetHeader("Accept", feed.AcceptMetadata("PartialObjectMetadata"))
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("patching: %w", err)
	}
	reply, _ := result.Raw()
	return w.Kind.Unmarshal(reply)
}

// An object is part of a merge patch.
type object = map[string]any

func mergePatch(view *workload.View, hash api.Hash, pins api.Pins, record string) []byte {
	body := object{}
	if hash != view.Hash {
		annotations := object{api.HashAnnotation: hash, api.PinsAnnotation: pins}
		if pins == "" {
			annotations[api.PinsAnnotation] = nil
		}
		body["metadata"] = object{"annotations": annotations}
		for _, field := range slices.Backward(view.Kind.TemplatePath) {
			body = object{field: body}
		}
	}
	body["metadata"] = object{"resourceVersion": view.ResourceVersion, "annotations": object{api.RecordAnnotation: record}}
	text, _ := json.Marshal(body) // Strings always encode.
	return text
}

// ignoringStatus turns a merge patch into a JSON patch that tests the live workload's
// UID, labels, annotations and spec in place of its resourceVersion.
func ignoringStatus(merge, current []byte, spec string) ([]byte, error) {
	type fields = map[string]json.RawMessage
	var before, after fields
	var metaBefore, metaAfter fields
	merged, err := jsonpatch.MergePatch(current, merge)
	if err := errors.Join(err, json.Unmarshal(current, &before), json.Unmarshal(merged, &after),
		json.Unmarshal(before["metadata"], &metaBefore), json.Unmarshal(after["metadata"], &metaAfter)); err != nil {
		return nil, err
	}
	return json.Marshal([]struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}{
		{"test", "/metadata/uid", metaBefore["uid"]},
		{"test", "/metadata/labels", metaBefore["labels"]},
		{"test", "/metadata/annotations", metaBefore["annotations"]},
		{"test", "/" + spec, before[spec]},
		{"add", "/metadata/annotations", metaAfter["annotations"]},
		{"add", "/" + spec, after[spec]},
	})
}
