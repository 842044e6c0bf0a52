package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/process"
)

// floor is nothing installed.
func floor() subject { return subject{name: report.Floor, optIn: func(*metav1.ObjectMeta) {}} }

// A floorClient makes the requests that restamp cannot do without, to show what they cost alone.
// It makes them as restamp does: as a ServiceAccount under RBAC, in protobuf, over HTTP/1.1
// connections that are kept alive.
type floorClient struct {
	in     *instance
	client kubernetes.Interface
}

// newFloorClient returns once it can read the app's sources, which also opens its connections.
func newFloorClient(ctx context.Context, in *instance, a app) (floorClient, error) {
	f := floorClient{in: in}
	kubeconfig, err := in.authorize(ctx, "floor")
	if err != nil {
		return f, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return f, err
	}
	config.NextProtos = []string{"http/1.1"}
	if f.client, err = newClient(config); err != nil {
		return f, err
	}
	// The API server learns of a binding a little after its creation.
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return f, process.Await(ctx, func(ctx context.Context) error {
		_, err := f.readTogether(ctx, a)
		return err
	})
}

// read times one GET.
func (f floorClient) read(ctx context.Context, s source) (_ time.Duration, err error) {
	began := time.Now()
	if s.kind == secret {
		_, err = f.client.CoreV1().Secrets(orUsual(s.namespace)).Get(ctx, s.name, metav1.GetOptions{})
	} else {
		_, err = f.client.CoreV1().ConfigMaps(orUsual(s.namespace)).Get(ctx, s.name, metav1.GetOptions{})
	}
	return time.Since(began), err
}

// readTogether times GETs of all the app's sources in parallel.
func (f floorClient) readTogether(ctx context.Context, a app) (time.Duration, error) {
	began := time.Now()
	err := inParallel(ctx, len(a.sources), a.sources, func(ctx context.Context, s source) error {
		_, err := f.read(ctx, s)
		return err
	})
	return time.Since(began), err
}

// roll changes the app's sources, and patches its template as soon as the write returns. That
// leaves out what any subject adds: the watch event of the source, its reads, and its webhook.
func (f floorClient) roll(ctx context.Context, a app) (time.Duration, error) {
	const patch = `{"spec":{"template":{"metadata":{"annotations":{"example.com/revision":"%d"}}}}}`
	c, err := f.in.change(ctx, []app{a})
	if err != nil {
		return 0, err
	}
	_, err = f.client.AppsV1().Deployments(orUsual(a.namespace)).
		Patch(ctx, a.name, types.MergePatchType, fmt.Appendf(nil, patch, c.due[a.name]), metav1.PatchOptions{})
	// A subject's changes are this far apart too, and a server that has just been busy answers faster.
	if err := errors.Join(err, pause(ctx, pollInterval)); err != nil {
		return 0, err
	}
	last, err := f.in.awaitRollouts(ctx, c)
	return last.Sub(c.began), err
}
