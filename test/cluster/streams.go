package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/restamp/restamp/test/loopback"
)

// Apps stand in for what runs in the pods of the simulated node.
type Apps interface {
	// Exec returns the command's exit status.
	Exec(pod types.NamespacedName, container string, command []string, stdout io.Writer) int
	// Serve answers one connection to a port. It returns false if nothing listens there.
	Serve(pod types.NamespacedName, port string, conn io.ReadWriter) bool
}

// ServeStreams gives the simulated node a kubelet's endpoints for exec and port-forward, until stop is called.
func (c *Cluster) ServeStreams(ctx context.Context, apps Apps) (stop func(), err error) {
	podOf := func(r *http.Request) types.NamespacedName {
		return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		upgrade(w, r, remotecommand.StreamProtocolV4Name, func(result io.Writer, stdout io.ReadWriter, _ string) {
			code := apps.Exec(podOf(r), r.PathValue("container"), r.URL.Query()["command"], stdout)
			_ = json.NewEncoder(result).Encode(exitStatus(code)) // The caller may have given up.
		})
	})
	routes.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		upgrade(w, r, "portforward.k8s.io", func(result io.Writer, data io.ReadWriter, port string) {
			if !apps.Serve(podOf(r), port, data) {
				fmt.Fprint(result, "connection refused")
			}
		})
	})
	server := httptest.NewTLSServer(routes)

	const status = `{"status":{"addresses":[{"type":"InternalIP","address":%q}],"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`
	patch := fmt.Appendf(nil, status, loopback.Host, server.Listener.Addr().(*net.TCPAddr).Port)
	_, err = c.Client.CoreV1().Nodes().Patch(ctx, nodeName, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return server.Close, err
}

// upgrade waits for the two streams of either protocol: the first for the result, and the second for data.
func upgrade(w http.ResponseWriter, r *http.Request, protocol string, serve func(result io.Writer, data io.ReadWriter, port string)) {
	if _, err := httpstream.Handshake(r, w, []string{protocol}); err != nil {
		return
	}
	opened := make(chan func() httpstream.Stream, 2)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		opened <- func() httpstream.Stream { <-replied; return stream }
		return nil
	})
	if conn == nil {
		return
	}
	var streams []httpstream.Stream
	for len(streams) < 2 {
		select {
		case next := <-opened:
			streams = append(streams, next())
		case <-conn.CloseChan():
			return
		}
	}
	serve(streams[0], streams[1], streams[1].Headers().Get(corev1.PortHeader))
	// The caller may have given up.
	_, _ = streams[1].Close(), streams[0].Close()
	<-conn.CloseChan()
}

func exitStatus(code int) metav1.Status {
	if code == 0 {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	cause := metav1.StatusCause{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Reason:  remotecommand.NonZeroExitCodeReason,
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}},
	}
}
