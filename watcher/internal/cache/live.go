package cache

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// Live is a workload as the API server has it. It is zero if the workload has gone.
type Live struct {
	*workload.Object
	JSON []byte
	// Same is whether all that was decided on the cached workload holds for this one.
	Same bool
}

// Fetch reads any workload from the API server. It leaves Same unset.
func (c *Cache) Fetch(ctx context.Context, id workload.ID) (live Live, err error) {
	// A list by name takes no right beyond those of the watch.
	body, err := feed.Request(c.config.Client.CoreV1().RESTClient().Get(), id.Kind.Resource(), id.Namespace).
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, id.Name).String()).DoRaw(ctx)
	var list struct{ Items []json.RawMessage }
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err == nil && len(list.Items) > 0 {
		live.JSON = list.Items[0]
		live.Object, err = id.Kind.Unmarshal(live.JSON)
	}
	return live, err
}

// Live reads a cached workload from the API server.
func (c *Cache) Live(ctx context.Context, w *Workload) (Live, error) {
	live, err := c.Fetch(ctx, w.ID)
	if live.Object == nil || err != nil {
		return Live{}, err
	}

	view, _ := live.View(c.Terms(w.Namespace)) // One that cannot be read differs in its complaints.
	var found []api.Ref
	for _, use := range w.Uses {
		found = append(found, use.Ref)
	}
	// A workload that is idle or unhealthy is spared some limits, so it must still be so. A CronJob must still be free to run.
	was, is := w.Own().Progress, view.Progress
	spared := was.Unhealthy && !is.Unhealthy || was.Phase.Idle() && !is.Phase.Idle()
	live.Same = view.Including(found).SameSettings(w.Own()) && !spared && (w.Busy || !view.Busy)
	return live, nil
}
