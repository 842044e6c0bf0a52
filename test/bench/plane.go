package bench

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/test/cluster"
)

// A plane is a new etcd and API server. It has no controllers, whose work would
// drown that of the subjects.
type plane struct {
	*session
	cluster   *cluster.Cluster
	client    kubernetes.Interface
	rollouts  *rollouts
	instances []*instance

	// background runs work until the plane goes. An error ends the job.
	background func(func(context.Context) error)
}

// onPlane runs the steps on a new plane, and takes it down again.
func (s *session) onPlane(ctx context.Context, steps func(context.Context, *plane) error) (err error) {
	c, err := cluster.Start(ctx, cluster.Options{Bare: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()

	p := &plane{session: s, cluster: c, rollouts: newRollouts()}
	if p.client, err = newClient(c.Config); err != nil {
		return err
	}
	if err := p.createNamespace(ctx, namespace); err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel(nil)
	p.background = func(work func(context.Context) error) { workers.Go(func() { cancel(work(ctx)) }) }
	p.background(func(ctx context.Context) error { return p.rollouts.follow(ctx, p.client) })

	if err = steps(ctx, p); ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	failed := err != nil
	for _, in := range p.instances {
		err = errors.Join(err, in.remove(ctx, failed))
	}
	return err
}

// newClient has restamp's settings: protobuf, no compression and no rate limit.
func newClient(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.DisableCompression = true
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

// with runs the steps against one subject on a new plane.
func (s *session) with(ctx context.Context, sub subject, steps func(context.Context, *instance) error) error {
	return s.onPlane(ctx, func(ctx context.Context, p *plane) error {
		in, err := p.install(ctx, sub)
		if err != nil {
			return err
		}
		return steps(ctx, in)
	})
}

// A turn is one subject's part of a run.
type turn struct {
	subject
	steps func(context.Context, *instance) error
}

// inTurn makes every run of a job. Each subject goes first in turn, since the machine's speed drifts.
func (s *session) inTurn(ctx context.Context, turns ...turn) error {
	for run := range s.Runs {
		for i := range turns {
			next := turns[(run+i)%len(turns)]
			if err := s.with(ctx, next.subject, next.steps); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *plane) createNamespace(ctx context.Context, name string) error {
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{scopeLabel: "true"}}
	_, err := p.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
	return err
}

// authorize creates a namespace and a ServiceAccount of the name. It returns a kubeconfig
// with every right, yet subject to RBAC and to fair queuing as restamp's is.
func (p *plane) authorize(ctx context.Context, name string) (string, error) {
	if err := p.createNamespace(ctx, name); err != nil {
		return "", err
	}
	meta := metav1.ObjectMeta{Name: name}
	if _, err := p.client.CoreV1().ServiceAccounts(name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	if _, err := p.client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: name}},
	}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return p.cluster.KubeconfigFor(ctx, name, name)
}

// A revision is a resourceVersion. With one etcd, those of all kinds are in one order.
type revision uint64

func revisionOf(object metav1.Object) (revision, error) {
	n, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return revision(n), err
}

func (p *plane) createSources(ctx context.Context, sources []source) error {
	return inParallel(ctx, writers, sources, func(ctx context.Context, s source) error {
		if s.kind == configMap {
			_, err := p.client.CoreV1().ConfigMaps(orUsual(s.namespace)).Create(ctx, s.configMap(), metav1.CreateOptions{})
			return err
		}
		object, err := s.secret()
		if err == nil {
			_, err = p.client.CoreV1().Secrets(orUsual(s.namespace)).Create(ctx, object, metav1.CreateOptions{})
		}
		return err
	})
}

func (p *plane) changeSource(ctx context.Context, s source) (revision, error) {
	if s.kind == configMap {
		stored, err := p.client.CoreV1().ConfigMaps(orUsual(s.namespace)).Update(ctx, s.configMap(), metav1.UpdateOptions{})
		if err != nil {
			return 0, err
		}
		return revisionOf(stored)
	}
	object, err := s.secret()
	if err != nil {
		return 0, err
	}
	stored, err := p.client.CoreV1().Secrets(orUsual(s.namespace)).Update(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return 0, err
	}
	return revisionOf(stored)
}

// A change is a write to each source of some apps.
type change struct {
	began, written time.Time
	// due holds, by workload, the last write that it must roll for.
	due map[string]revision
}

func (p *plane) change(ctx context.Context, all []app) (change, error) {
	var mu sync.Mutex
	revisions, sources := map[source]revision{}, sourcesOf(all)
	c := change{began: time.Now(), due: map[string]revision{}}
	err := inParallel(ctx, writers, sources, func(ctx context.Context, s source) error {
		written, err := p.changeSource(ctx, s)
		mu.Lock()
		defer mu.Unlock()
		revisions[s] = written
		return err
	})
	c.written = time.Now()
	for _, a := range all {
		for _, s := range a.sources {
			c.due[a.name] = max(c.due[a.name], revisions[s])
		}
	}
	return c, err
}

// deleteApps deletes apps that share no source.
func (p *plane) deleteApps(ctx context.Context, all []app) error {
	return inParallel(ctx, writers, all, func(ctx context.Context, a app) error {
		err := p.client.AppsV1().Deployments(orUsual(a.namespace)).Delete(ctx, a.name, metav1.DeleteOptions{})
		for _, s := range a.sources {
			remove := p.client.CoreV1().ConfigMaps(orUsual(s.namespace)).Delete
			if s.kind == secret {
				remove = p.client.CoreV1().Secrets(orUsual(s.namespace)).Delete
			}
			err = errors.Join(err, remove(ctx, s.name, metav1.DeleteOptions{}))
		}
		return err
	})
}
