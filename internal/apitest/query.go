package apitest

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// resourcePath captures the namespace, the path from the resource on, the resource and the name.
var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+/(?:namespaces/([^/]+)/)?(([^/]+)/?([^/]*).*)$`)

// A query is what a request asks for.
type query struct {
	key
	path         string
	labels       labels.Selector
	fields       fields.Selector
	metadataOnly bool
}

func parseQuery(r *http.Request) query {
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	must(err)
	return query{
		key:          key{namespace: parts[1], resource: parts[3], name: parts[4]},
		path:         parts[2],
		labels:       byLabel,
		fields:       fields.ParseSelectorOrDie(r.URL.Query().Get("fieldSelector")),
		metadataOnly: strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"),
	}
}

// matches is false for the zero Object.
func (q query) matches(o Object) bool {
	if o.manifest == nil {
		return false
	}
	k := o.key()
	return k.resource == q.resource &&
		(q.namespace == metav1.NamespaceAll || k.namespace == q.namespace) &&
		q.labels.Matches(labels.Set(o.manifest.GetLabels())) &&
		q.fields.Matches(fields.Set{"metadata.namespace": k.namespace, "metadata.name": k.name})
}

func (q query) render(o Object) Fields {
	if q.metadataOnly {
		return partial("PartialObjectMetadata", o.manifest.Object["metadata"])
	}
	return o.manifest.Object
}

func (q query) list(objects []Object, version int) Fields {
	meta := metav1.ListMeta{ResourceVersion: strconv.Itoa(version)}
	list := Fields{"metadata": meta}
	if q.metadataOnly {
		list = partial("PartialObjectMetadataList", meta)
	}
	items := []Fields{}
	for _, o := range objects {
		items = append(items, q.render(o))
	}
	list["items"] = items
	return list
}

func partial(kind string, metadata any) Fields {
	return Fields{"apiVersion": metav1.SchemeGroupVersion.String(), "kind": kind, "metadata": metadata}
}
