// Package live reads a workload from the API server, for when the watch may be behind.
package live

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// ErrOutdated ends a reconcile whose workload has changed meanwhile. That change queues another.
var ErrOutdated = errors.New("the workload has changed since the watch last delivered it")

// A Workload is one as the API server has it. It is zero if the workload has gone.
type Workload struct {
	*workload.Object
	JSON []byte
}

// Fetch lists by name, which takes no right beyond those of the watch.
func Fetch(ctx context.Context, client kubernetes.Interface, id workload.ID) (Workload, error) {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, id.Name)
	request := feed.Request(client.CoreV1().RESTClient().Get(), id.Kind.Resource(), id.Namespace)
	body, err := request.Param("fieldSelector", byName.String()).DoRaw(ctx)
	if err != nil {
		return Workload{}, err
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(body, &list); err != nil || len(list.Items) == 0 {
		return Workload{}, err
	}
	object, err := id.Kind.Unmarshal(list.Items[0])
	return Workload{object, list.Items[0]}, err
}

// Confirm fetches the workload, and returns ErrOutdated unless it still has the view's hash and record.
func Confirm(ctx context.Context, client kubernetes.Interface, view *workload.View) (Workload, error) {
	w, err := Fetch(ctx, client, view.ID)
	if err != nil {
		return Workload{}, err
	}
	if w.Object == nil || w.Metadata.UID != view.UID || w.Stamp().Hash != view.Hash || w.RecordSum() != view.RecordSum {
		return Workload{}, ErrOutdated
	}
	return w, nil
}
