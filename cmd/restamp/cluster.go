package main

import (
	"cmp"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/kubeconfig"
)

// A cluster is the clients of one API server.
type cluster struct {
	// namespace is restamp's own.
	namespace string
	config    *rest.Config
	// streams is for watches, which share one HTTP/2 connection.
	streams  rest.Interface
	kube     kubernetes.Interface
	metadata metadata.Interface
}

func connect(o *options) (*cluster, error) {
	config, namespace, err := o.kubeconfig.Load("restamp/" + buildVersion())
	if err != nil {
		return nil, err
	}
	config.ContentType, config.DisableCompression = runtime.ContentTypeProtobuf, true

	streaming := rest.CopyConfig(config)
	streaming.Timeout = 0 // It would cut every watch short.
	streaming.Wrap(narrowWindow)
	// A short request costs both ends less over HTTP/1.1.
	config.NextProtos = []string{"http/1.1"}

	c := &cluster{namespace: cmp.Or(o.OwnNamespace, namespace), config: config}
	streams, err := corev1client.NewForConfig(streaming)
	if err == nil {
		c.streams = streams.RESTClient()
		c.kube, err = kubernetes.NewForConfig(config)
	}
	if err == nil {
		c.metadata, err = kubeconfig.MetadataClient(config)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

func (c *cluster) leases() coordinationv1client.LeaseInterface {
	return c.kube.CoordinationV1().Leases(c.namespace)
}

// narrowWindow bounds what the API server may send ahead on one stream. With Go's
// default of 4 MiB, a listing that outruns its decoder piles up in memory.
func narrowWindow(transport http.RoundTripper) http.RoundTripper {
	switch t := transport.(type) {
	case *http.Transport:
		t.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10}
	case utilnet.RoundTripperWrapper:
		narrowWindow(t.WrappedRoundTripper())
	}
	return transport
}
