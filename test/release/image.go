package release

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/process"
)

// An Image is an unpacked container image.
type Image struct {
	// Root holds the image's files, with the modes that its layers give them.
	Root string
	// User is UID:GID.
	User       string
	Entrypoint []string
}

// StartImage is [Release.Start] for a replica that has only what its pod would
// have: the image's files and user, the chart's volumes, environment and
// arguments, and a mounted ServiceAccount token. The volumes are written into
// image.Root once, so an unpacked image serves one replica.
//
// The replica shares this machine's network, so the release must set
// webhook.port, health.port and metrics.port to free ports.
func (r *Release) StartImage(ctx context.Context, image Image) (*Replica, error) {
	return r.start(ctx, func(ctx context.Context, in installation) (*Replica, error) {
		spec, err := r.imageProcess(in, image)
		if err != nil {
			return nil, err
		}
		pod := in.deployment.Spec.Template.Spec
		if err := r.writeVolumes(ctx, in.deployment.Namespace, pod, image.Root); err != nil {
			return nil, err
		}
		addrs := map[string]string{}
		for _, port := range pod.Containers[0].Ports {
			addrs[port.Name] = net.JoinHostPort(loopback.Host, strconv.Itoa(int(port.ContainerPort)))
		}
		replica := &Replica{
			WebhookAddr: addrs["webhook"], HealthAddr: addrs["health"], MetricsAddr: addrs["metrics"],
			unmount: []func(){func() { makeRemovable(image.Root) }},
		}
		if err = dropOwnerRights(image.Root); err == nil {
			replica.daemon, err = process.Start(spec)
		}
		if err != nil {
			replica.end()
			return nil, fmt.Errorf("running the image, which needs user namespaces: %w", err)
		}
		return replica, nil
	})
}

// imageProcess turns the Deployment's pod into a process in the image.
func (r *Release) imageProcess(in installation, image Image) (process.Spec, error) {
	container := in.deployment.Spec.Template.Spec.Containers[0]
	chroot := &process.Chroot{Dir: image.Root}
	if _, err := fmt.Sscanf(image.User, "%d:%d", &chroot.UID, &chroot.GID); err != nil {
		return process.Spec{}, fmt.Errorf("the image's user %q: %w", image.User, err)
	}
	dir, err := os.MkdirTemp(r.dir, "replica-")
	if err != nil {
		return process.Spec{}, err
	}
	env, err := environment(container, in.deployment.Namespace, filepath.Base(dir))
	if err != nil {
		return process.Spec{}, err
	}
	server, err := url.Parse(r.cluster.Config.Host)
	if err != nil {
		return process.Spec{}, err
	}
	return process.Spec{
		Path:    image.Entrypoint[0],
		Args:    slices.Concat(image.Entrypoint[1:], container.Args),
		Env:     append(env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port()),
		LogFile: filepath.Join(dir, "restamp.log"),
		Chroot:  chroot,
	}, nil
}
