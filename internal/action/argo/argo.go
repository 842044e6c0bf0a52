// Package argo rolls an Argo Rollout: by a new pod template, or by having it restart its pods in place.
// With a workloadRef, the template and the stamp are on a Deployment, and only the pods are the Rollout's.
package argo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// Action is for a Rollout, and for a Deployment whose template one runs.
type Action struct{ Client kubernetes.Interface }

// Handles implements action.Action.
func (Action) Handles(w *workload.View) bool { return w.Argo != nil || w.Referred != nil }

// Prepare implements action.Action.
func (Action) Prepare(w *workload.View, _ action.Change, _ action.Progress) (action.Start, gate.Wait) {
	return action.Start{InPlace: w.Restart}, gate.Wait{}
}

// Observe implements action.Action.
// The webhook sets restartAt along with the record, unless it is down or the record is on a Deployment.
func (a Action) Observe(_ context.Context, w *workload.View, _ action.Bookmark) (action.Progress, error) {
	var progress action.Progress
	if w.Progress.Aborted {
		progress.Failure = "was aborted"
	}
	unrestarted := w.Unrestarted(time.Now())
	if len(unrestarted) == 0 {
		return progress, nil
	}
	progress.Step = func(ctx context.Context) (action.Progress, error) {
		at := metav1.NewTime(w.Record.LastRollout().RestartAt())
		for _, rollout := range unrestarted {
			restart := patch{Metadata: metadata{ResourceVersion: rollout.ResourceVersion}, Spec: spec{RestartAt: &at}}
			if err := restart.send(ctx, a.Client, rollout.ID); err != nil {
				return progress, err
			}
		}
		return progress, nil
	}
	return progress, nil
}

// A patch is a merge patch, in which a nil value removes its key.
type patch struct {
	Metadata metadata `json:"metadata"`
	Spec     spec     `json:"spec,omitzero"`
}

type metadata struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

type spec struct {
	RestartAt *metav1.Time `json:"restartAt"`
}

func (p patch) send(ctx context.Context, client kubernetes.Interface, id workload.ID) error {
	body, _ := json.Marshal(p) // Strings and a time always encode.
	request := feed.Request(client.CoreV1().RESTClient().Patch(types.MergePatchType), id.Kind.Resource(), id.Namespace)
	err := request.Name(id.Name).Param("fieldManager", api.FieldManager).Body(body).Do(ctx).Error()
	if apierrors.IsConflict(err) {
		return live.ErrOutdated
	}
	if err != nil {
		return fmt.Errorf("patching %s: %w", id, err)
	}
	return nil
}
