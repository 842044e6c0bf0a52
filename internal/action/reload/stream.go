package reload

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	clientspdy "k8s.io/client-go/transport/spdy"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// This file reaches pods, and only ever through the API server.

// maxHeader is the most that is read of an app's reply.
const maxHeader = 64 << 10

// exec returns the command's exit status, and discards its output.
func (c *Caller) exec(ctx context.Context, pod Pod, container string, command []string) (int, error) {
	transport, upgrader, err := c.transport(ctx)
	if err != nil {
		return 0, err
	}
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true}
	address := c.subresource(pod, "exec").VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutorRejectRedirects(transport, upgrader, http.MethodPost, address)
	if err != nil {
		return 0, err
	}
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard})
	if exit, exited := errors.AsType[exec.CodeExitError](err); exited {
		return exit.Code, nil
	}
	return 0, err
}

// send returns the reply's status, and reads no body.
// An http.Client would follow redirects, and log what an app sends out of turn.
func (c *Caller) send(ctx context.Context, pod Pod, r request) (int, error) {
	conn, err := c.forward(ctx, pod, r.url.Port())
	if err != nil {
		return 0, err
	}
	if r.url.Scheme == "https" {
		// The API server has vouched for the pod, whose certificate is seldom for localhost.
		conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // See above.
	}
	req, err := http.NewRequestWithContext(ctx, r.verb, r.url.String(), nil)
	if err != nil {
		return 0, err
	}
	req.Close = true
	req.Header.Set("User-Agent", "restamp")
	if err := req.Write(conn); err != nil {
		return 0, err
	}
	replies := bufio.NewReader(io.LimitReader(conn, maxHeader))
	for {
		reply, err := http.ReadResponse(replies, req) //nolint:bodyclose // Closing would read it.
		if err != nil {
			return 0, err
		}
		if informational := reply.StatusCode < http.StatusOK; !informational {
			return reply.StatusCode, nil
		}
	}
}

// forward connects to a port on the pod's loopback address, until ctx ends.
func (c *Caller) forward(ctx context.Context, pod Pod, port string) (net.Conn, error) {
	transport, upgrader, err := c.transport(ctx)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: transport}
	dialer := clientspdy.NewDialerForStreaming(upgrader, client, http.MethodPost, c.subresource(pod, "portforward").URL())
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}

	// The protocol wants a stream for errors beside each one for data.
	headers := http.Header{}
	headers.Set(corev1.PortHeader, port)
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	go func() {
		// The runtime says here that nothing listens on the port.
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			_ = tunnel.Close() // The reader of the data reports the failure.
		}
	}()
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, err
	}

	// TLS takes a net.Conn.
	near, far := net.Pipe()
	context.AfterFunc(ctx, func() { _ = errors.Join(near.Close(), tunnel.Close()) }) // The call is over.
	go relay(data, far)
	go relay(far, data)
	return near, nil
}

// relay leaves errors to the reader at the far end, to whom they look like an early end.
func relay(to io.WriteCloser, from io.Reader) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

func (c *Caller) subresource(pod Pod, name string) *rest.Request {
	return c.Client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(name)
}

// transport closes its connection when ctx ends. client-go's own would wait for ever on a kubelet that hangs.
func (c *Caller) transport(ctx context.Context) (http.RoundTripper, clientspdy.Upgrader, error) {
	secure, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, nil, err
	}
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() }) // It may have been closed already.
		}
		return conn, err
	}
	if secure == nil {
		// Without one, the upgrader would accept any certificate.
		secure = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	upgrader, err := spdy.NewRoundTripperWithConfig(spdy.RoundTripperConfig{
		UpgradeTransport: &http.Transport{TLSClientConfig: secure, DialContext: dial},
	})
	if err != nil {
		return nil, nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(c.config, upgrader)
	return transport, clientspdy.NewUpgraderForStreaming(upgrader), err
}
