package watcher

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/restamp/restamp/internal/workload"
)

// mayHaveBeenStored reports whether a patch failed in a way that leaves its fate open.
// A conflict does too: client-go repeats a request that timed out with Retry-After.
func mayHaveBeenStored(err error) bool {
	if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return refusal.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsConflict(err)
	}
	return !errors.Is(err, errUndone)
}

// lags reports whether the watch has yet to deliver what followed the last patch.
// A review of such a view could give away the slot of a rollout that has begun.
func (w *watcher) lags(ctx context.Context, view *workload.View, m *memo) (bool, error) {
	if view.ResourceVersion == m.doubted && m.doubted != m.superseded {
		// A list by name takes no right beyond those of the watch.
		live, err := w.Metadata.Resource(view.Kind.Resource()).Namespace(view.Namespace).
			List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, view.Name).String()})
		if err != nil {
			return false, fmt.Errorf("checking whether the last patch was stored: %w", err)
		}
		if len(live.Items) == 0 || live.Items[0].ResourceVersion != view.ResourceVersion {
			m.superseded = view.ResourceVersion
		}
	}
	return view.ResourceVersion == m.superseded, nil
}
