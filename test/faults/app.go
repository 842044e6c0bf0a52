package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	hashKey     = "restamp.io/hash"
	recordKey   = "restamp.io/sources"
	holdKey     = "restamp.io/hold"
	strategyKey = "restamp.io/strategy"
	afterKey    = "restamp.io/after"

	appKey      = "example.com/app"
	forImageKey = "example.com/for-image"
	sidecarKey  = "example.com/sidecar"
	syncedKey   = "example.com/synced"

	author = "author"
	// plainApps counts those that come first, and have no eviction, Job or order.
	plainApps       = 16
	workloadsPerApp = 2
)

var (
	configMapKind   = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	secretKind      = corev1.SchemeGroupVersion.WithKind("Secret")
	deploymentKind  = appsv1.SchemeGroupVersion.WithKind("Deployment")
	statefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")
	daemonSetKind   = appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	cronJobKind     = batchv1.SchemeGroupVersion.WithKind("CronJob")
	jobKind         = batchv1.SchemeGroupVersion.WithKind("Job")
)

// An app is two workloads that consume all of one ConfigMap and one key of one Secret. One goroutine at a time writes it.
type app struct {
	name string
	// image, sidecar and held are what its author wants now.
	image, sidecar string
	held           bool
	// pinned is whether its workloads pin its ConfigMap and its Secret.
	pinned bool
	// slowRelease is whether a release has taken longer than the settle time.
	slowRelease bool

	configMap, secret, sidecarSecret object
	workloads                        [workloadsPerApp]workload
}

// An object is something in the apps' namespace.
type object struct {
	kind schema.GroupVersionKind
	name string
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")
}

// A delivery is how changed config gets to a workload's pods.
type delivery uint8

const (
	byTemplate delivery = iota
	byEviction
	byJob
)

// A workload is one of an app's two.
type workload struct {
	object
	delivery delivery
	// after is the workload that comes first, or zero.
	after object
}

// A mix is a set of actions with apps of its own, which are counted apart.
type mix uint8

const (
	everydayMix mix = iota
	// racingMix has the actions that change config just as pods start.
	racingMix
	mixCount
)

const racerPrefix = "racer-"

func mixOf(app string) mix {
	if strings.HasPrefix(app, racerPrefix) {
		return racingMix
	}
	return everydayMix
}

func newApp(name string, web, worker workload) *app {
	web.name, worker.name = name+"-web", name+"-worker"
	return &app{
		name:          name,
		image:         "app:first",
		configMap:     object{configMapKind, name},
		secret:        object{secretKind, name},
		sidecarSecret: object{secretKind, name + "-sidecar"},
		workloads:     [...]workload{web, worker},
	}
}

func of(kind schema.GroupVersionKind, d delivery) workload {
	return workload{object: object{kind: kind}, delivery: d}
}

// newRacers has an app for each racing action.
func newRacers() (apps []*app) {
	add := func(worker workload) *app {
		apps = append(apps, newApp(fmt.Sprint(racerPrefix, len(apps)), of(deploymentKind, byTemplate), worker))
		return apps[len(apps)-1]
	}
	add(of(deploymentKind, byTemplate))
	add(of(statefulSetKind, byEviction))
	for _, kind := range []schema.GroupVersionKind{statefulSetKind, daemonSetKind} {
		add(of(kind, byTemplate))
		add(of(kind, byTemplate)).pinned = true
	}
	return apps
}

func newApps() (apps []*app) {
	add := func(web, worker workload) *app {
		apps = append(apps, newApp(fmt.Sprint("app-", len(apps)), web, worker))
		return apps[len(apps)-1]
	}
	web := of(deploymentKind, byTemplate)
	workers := []schema.GroupVersionKind{deploymentKind, statefulSetKind, daemonSetKind}
	for i := range plainApps {
		add(web, of(workers[i%len(workers)], byTemplate)).pinned = i%2 == 0
	}
	// The follower is written first, so its hold is lifted while the other's still stands.
	for _, first := range []workload{web, of(statefulSetKind, byEviction), of(cronJobKind, byJob), of(jobKind, byJob)} {
		a := add(web, first)
		a.workloads[0].after = a.workloads[1].object
	}
	add(of(daemonSetKind, byEviction), of(cronJobKind, byJob))
	return apps
}

func (a *app) sources() []object { return []object{a.configMap, a.secret, a.sidecarSecret} }

// has reports whether one of its workloads gets its config in that way.
func (a *app) has(d delivery) bool {
	return slices.ContainsFunc(a.workloads[:], func(w workload) bool { return w.delivery == d })
}

func (a *app) create(ctx context.Context, s *site) error {
	var documents []document
	for _, source := range a.sources() {
		documents = append(documents, source.document(map[string]string{"restamp.io/watch": "true"}, nil).withData(map[string]string{"value": "first"}))
	}
	for _, workload := range a.workloads {
		documents = append(documents, a.manifest(workload, nil))
	}
	for _, d := range documents {
		object, err := d.unstructured()
		if err == nil {
			err = s.create(ctx, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
