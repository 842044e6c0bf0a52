package workload

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/feed"
)

// Fetch reads the workload from where its kind is served, and returns its JSON too. Both are nil if there is none.
func (id ID) Fetch(ctx context.Context, client rest.Interface, resource schema.GroupVersionResource) (*Object, []byte, error) {
	// A list by name takes no right beyond those of the watch.
	body, err := feed.Request(client.Get(), resource, id.Namespace).
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, id.Name).String()).DoRaw(ctx)
	var list struct{ Items []json.RawMessage }
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil || len(list.Items) == 0 {
		return nil, nil, err
	}
	o, err := id.Kind.Unmarshal(list.Items[0])
	return o, list.Items[0], err
}
