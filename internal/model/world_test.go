package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/watcher"
)

const (
	home         = "ns"
	sourceCount  = 3
	appCount     = 3
	nodeCount    = 2
	consumedKey  = "k"
	unrelatedKey = "other"
)

// A world is the cluster, and the truth about what its pods were started with.
type world struct {
	mu      sync.Mutex
	wake    *sync.Cond
	version int

	sources [sourceCount]*config
	apps    []*app
	nodes   [nodeCount]*node
	// scheduled counts the pods that have been given a node.
	scheduled int
	// budgetRefuses is whether a disruption budget refuses every eviction that it may.
	budgetRefuses bool
	// evicting and runner are nil unless the history has created them.
	evicting *app
	runner   *runner
	// namespaceHeld is since when the workloads' namespace has had a hold, or zero.
	namespaceHeld time.Time
	key           *corev1.Secret
	logs          map[string]*eventLog

	replica *replica
	// stopped is when the last replica did, and stoppedBehind when the last one did that could not follow the cluster.
	stopped, stoppedBehind time.Time
	// stops counts them, and handover is what the last has left for the next, unless it crashed.
	stops    int
	handover watcher.TermEnd
	// impaired has the times in which restamp could not follow the cluster.
	impaired    []span
	maxRollouts int
	webhookDown bool
	// mishap befalls the next patch.
	mishap mishap
	// listsFail leaves the watches as the only way to learn of a workload.
	listsFail bool
	// afterRead runs once, just after the next read of a source's data.
	afterRead func()
	// afterPodListing runs once, just after restamp's next listing of pods. podListings counts those.
	afterPodListing func()
	podListings     int

	// command reads for restamp's commands. While it is asking, no fault applies.
	command *cluster.Reader
	asking  bool

	faults []string
}

func newWorld() *world {
	w := &world{apps: make([]*app, appCount), maxRollouts: 1, logs: map[string]*eventLog{"secrets": {}, "configmaps": {}, "deployments": {}, "statefulsets": {}, "daemonsets": {}, "cronjobs": {}}}
	w.wake = sync.NewCond(&w.mu)
	for i := range w.sources {
		w.sources[i] = &config{ref: api.Ref{Namespace: home, Kind: api.SourceKinds()[i%2], Name: "s" + strconv.Itoa(i)}, states: []state{{}}}
	}
	for i := range w.nodes {
		w.nodes[i] = &node{name: "node" + strconv.Itoa(i), cached: map[*config]int{}}
	}
	for i := range w.apps {
		w.apps[i] = &app{name: "app" + strconv.Itoa(i), kind: deployment}
	}
	return w
}

// workloads has the apps, and those whose rollouts restamp carries out itself.
func (w *world) workloads() []*app {
	all := slices.Clone(w.apps)
	if w.evicting != nil {
		all = append(all, w.evicting)
	}
	if w.runner != nil {
		all = append(all, &w.runner.app)
	}
	return all
}

func (w *world) nextVersion() string {
	w.version++
	return strconv.Itoa(w.version)
}

func (w *world) holdNamespace(held bool) {
	if !held {
		w.namespaceHeld = time.Time{}
	} else if w.namespaceHeld.IsZero() {
		w.namespaceHeld = time.Now()
	}
}

func (w *world) failf(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// A config is a source with every state that it has had.
type config struct {
	ref api.Ref
	// limited is whether its dependents are to roll one at a time.
	limited bool
	// immutable is whether its data can only change by deleting it and creating it again.
	immutable bool
	states    []state
}

// A state has no data while the source does not exist.
type state struct {
	meta metav1.ObjectMeta
	data map[string]string
	at   time.Time
	// compared is whether the watcher has read it, and unseen whether it was written while restamp could not follow.
	compared, unseen bool
	// undated is whether the write has moved no time in the metadata.
	undated bool
}

func (c *config) now() state { return c.states[len(c.states)-1] }

func (s state) selected() bool  { _, ok := s.meta.Labels[api.WatchLabel]; return ok }
func (s state) watched() bool   { return s.meta.Labels[api.WatchLabel] == "true" }
func (s state) unwatched() bool { return s.data != nil && !s.watched() }

// write takes the empty value to remove the key.
func (w *world) write(c *config, key, value string) {
	data := map[string]string{}
	maps.Copy(data, c.now().data)
	if data[key] = value; value == "" {
		delete(data, key)
	}
	w.writeData(c, data)
}

// writeData takes nil to delete the source.
func (w *world) writeData(c *config, data map[string]string) {
	previous := c.now()
	if (previous.data == nil) == (data == nil) && maps.Equal(data, previous.data) {
		return
	}
	if data == nil || c.immutable && previous.data != nil {
		w.store(c, state{})
	}
	if data == nil {
		return
	}

	next := c.now()
	if next.data == nil {
		next.meta = metav1.ObjectMeta{
			Namespace: home, Name: c.ref.Name, UID: types.UID("uid" + w.nextVersion()), CreationTimestamp: metav1.Now(),
			Labels: map[string]string{api.WatchLabel: "true"},
		}
	}
	if c.limited {
		next.meta.Annotations = map[string]string{api.MaxRolloutsAnnotation: "1"}
	}
	write := managed("writer", c.fieldsOf(data))
	if next.data != nil && onlyRemovesKeys(next.data, data) {
		// The API server leaves a manager's time alone then.
		write.Time = next.meta.ManagedFields[0].Time
	}
	next.data = data
	next.meta.ManagedFields = append([]metav1.ManagedFieldsEntry{write}, tail(next.meta.ManagedFields)...)
	w.store(c, next)
}

func onlyRemovesKeys(before, after map[string]string) bool {
	for key, value := range after {
		if before[key] != value {
			return false
		}
	}
	return true
}

func (c *config) fieldsOf(data map[string]string) string {
	keys := map[string]struct{}{}
	for key := range data {
		keys["f:"+key] = struct{}{}
	}
	fields := map[string]any{"f:data": keys}
	if c.immutable {
		fields["f:immutable"] = struct{}{}
	}
	return string(toJSON(fields))
}

func (w *world) label(c *config, value string) {
	if next := c.now(); next.data != nil {
		if next.meta.Labels = nil; value != "" {
			next.meta.Labels = map[string]string{api.WatchLabel: value}
		}
		next.meta.ManagedFields = []metav1.ManagedFieldsEntry{next.meta.ManagedFields[0], managed("labeller", `{"f:metadata":{}}`)}
		w.store(c, next)
	}
}

func (w *world) store(c *config, next state) {
	previous := c.now()
	next.meta.ResourceVersion, next.at, next.compared = w.nextVersion(), time.Now(), false
	next.unseen = w.isImpaired()
	next.undated = next.data == nil || previous.data != nil && onlyRemovesKeys(previous.data, next.data)
	c.states = append(c.states, next)
	last := previous.meta
	last.ResourceVersion = next.meta.ResourceVersion
	w.publish(c.ref.Kind.Resource(), previous.selected(), next.selected(), partial(last), partial(next.meta))
	for _, a := range w.workloads() {
		w.runKubelets(a)
	}
}

// managed has the time in whole seconds, as the API server stores it.
func managed(manager, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Time: new(metav1.Now().Rfc3339Copy()), FieldsV1: metav1.NewFieldsV1(fields)}
}

func tail[T any](items []T) []T { return items[min(1, len(items)):] }

// A usage is how a pod refers to a source.
type usage uint8

const (
	unused usage = iota
	byKey
	whole
	optional
)

// content is what a pod gets. It cannot start unless ok.
func (u usage) content(s state) (content string, ok bool) {
	value, has := s.data[consumedKey]
	switch {
	case u == unused:
		return "", true
	case u == byKey:
		return value, has
	case s.data == nil:
		return "", u == optional
	}
	return fmt.Sprint(s.data), true
}

// A manifest is what a workload's author keeps.
type manifest struct {
	image int
	uses  [sourceCount]usage
	held  bool
	// optedOut is whether it lacks the label.
	optedOut bool
}

// An app is a workload, with the truth about its pods.
type app struct {
	name string
	kind kind
	manifest
	// serverSide is whether its author applies it server-side.
	serverSide bool
	// pinned is whether it pins all its sources, and goes back from a rollout that fails.
	pinned bool
	// slow is whether its containers take a step of the history for each phase of their start.
	slow bool
	// after is the app that comes first, or nil.
	after *app
	// committed follows each write, in place of the rules for a template that starts pods. It is nil where those apply.
	committed func()
	stored    *object
	// previous is what an undo would bring back, or nil.
	previous *former
	// revisions end with the present one, and wentBack is whether an undo or a rollback has brought one back.
	revisions []*revision
	wentBack  bool
	pods      []*pod
	// extraReplicas is how many pods it is to have beside the first.
	extraReplicas int
	// fallible is whether restamp has started a rollout since the last release or rollback, and hasFailed whether one has failed since.
	fallible, hasFailed bool
	written             written
	// recorded has, for each source, the immutable objects of that name that its record has had.
	recorded [sourceCount][]types.UID
	// seen holds the versions whose record a running watcher may go by, once a write has dropped it.
	seen []*object
	health
}

// container names a copy in place of each source that is pinned.
func (w *world) container(m manifest, pinned func(source int) bool) corev1.Container {
	container := corev1.Container{Name: "app", Image: strconv.Itoa(m.image)}
	for i, use := range m.uses {
		ref, isOptional := corev1.LocalObjectReference{Name: w.sources[i].ref.Name}, new(use == optional)
		if pinned(i) {
			ref.Name += "-copy"
		}
		from, key := corev1.EnvFromSource{}, &corev1.EnvVarSource{}
		if w.sources[i].ref.Kind == api.Secret {
			from.SecretRef = &corev1.SecretEnvSource{LocalObjectReference: ref, Optional: isOptional}
			key.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: ref, Key: consumedKey}
		} else {
			from.ConfigMapRef = &corev1.ConfigMapEnvSource{LocalObjectReference: ref, Optional: isOptional}
			key.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: ref, Key: consumedKey}
		}
		if use == byKey {
			container.Env = append(container.Env, corev1.EnvVar{Name: "V", ValueFrom: key})
		} else if use != unused {
			container.EnvFrom = append(container.EnvFrom, from)
		}
	}
	return container
}

func (w *world) render(a *app) *object {
	d := &object{ObjectMeta: metav1.ObjectMeta{
		Namespace: home, Name: a.name,
		Labels:      map[string]string{api.EnabledLabel: "true"},
		Annotations: map[string]string{api.HoldAnnotation: strconv.FormatBool(a.held)},
	}}
	if a.optedOut {
		d.Labels = nil
	}
	if a.pinned {
		d.Annotations[api.PinAnnotation], d.Annotations[api.OnFailureAnnotation] = "configmap/*, secret/s1", "rollback"
	}
	if a.after != nil {
		d.Annotations[api.AfterAnnotation] = string(a.after.kind) + "/" + a.after.name
	}
	if a.kind == deployment {
		d.Spec.ProgressDeadlineSeconds = new(int32(deadline.Seconds()))
	}
	d.Spec.Template.Labels = map[string]string{"app": a.name}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
	d.Spec.Template.Spec.Containers = []corev1.Container{w.container(a.manifest, func(int) bool { return false })}
	return d
}
