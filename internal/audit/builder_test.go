package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

const (
	home = "shop"
	// The Secret db is created at 100, and its version at the time of the audit is always this one.
	liveVersion = "9"
)

func at(second api.Second) metav1.Time { return metav1.NewTime(second.Time()) }

func meta(name string, created api.Second) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: home, Name: name, UID: types.UID(name), CreationTimestamp: at(created)}
}

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

// A cluster is what an audit reads.
type cluster struct {
	selection   Selection
	secrets     []*secret
	workloads   []*app
	controllers []metav1.ObjectMeta
	pods        []*pod
	// revisions are the times at which ReplicaSets were created that name db.
	revisions []api.Second
	unlisted  []string
}

func (c cluster) audit(t *testing.T) *Report {
	t.Helper()
	a := New(c.selection)
	for _, kind := range c.unlisted {
		a.Unlisted(Listing{Kind: kind}, "forbidden")
	}
	for _, s := range c.secrets {
		a.AddSource(api.Secret, &s.ObjectMeta)
	}
	for _, w := range c.workloads {
		a.AddWorkload(w.object(t))
		set := meta(w.Name+"-1", 0)
		set.OwnerReferences = controlledBy("apps/v1", "Deployment", w.Name)
		a.AddController(&set)
	}
	for i := range c.controllers {
		a.AddController(&c.controllers[i])
	}
	for _, p := range c.pods {
		a.AddPod(&p.Pod)
	}
	if a.NeedsRevisions() {
		for _, created := range c.revisions {
			a.AddRevision(new(meta("revision", created)), &running("", 0).Spec)
		}
	}
	return a.Report()
}

type secret struct{ metav1.ObjectMeta }

// db has the keys password and user, which one manager last wrote at that time.
func db(written api.Second) *secret {
	s := &secret{meta("db", 100)}
	s.ResourceVersion = liveVersion
	return s.managed(written, `{"f:data":{"f:password":{},"f:user":{}}}`)
}

func (s *secret) managed(written api.Second, fields string) *secret {
	s.ManagedFields = append(s.ManagedFields, metav1.ManagedFieldsEntry{Time: new(at(written)), FieldsV1: metav1.NewFieldsV1(fields)})
	return s
}

func (s *secret) undated() *secret { s.ManagedFields = nil; return s }

// immutableDB has been created at that time.
func immutableDB(created api.Second) *secret {
	s := db(created).managed(created, `{"f:immutable":{}}`)
	s.CreationTimestamp = at(created)
	return s
}

const copyOfDB = "db-0123456789"

func pinnedCopy() *secret {
	s := immutableDB(900)
	s.Name = copyOfDB
	s.Labels = map[string]string{api.CopyLabel: "x"}
	s.Annotations = map[string]string{api.CopyOfAnnotation: "secret/db"}
	return s
}

type pod struct{ corev1.Pod }

// running is a bare pod that has the key password of db in a variable, and started a second after its creation.
func running(name string, created api.Second) *pod {
	p := &pod{corev1.Pod{ObjectMeta: meta(name, created)}}
	p.Annotations = map[string]string{}
	p.Spec = corev1.PodSpec{NodeName: "node-a", Containers: []corev1.Container{{Name: "app"}}}
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(created + 1)}}
	p.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: state}}}
	return p.reads("password")
}

func (p *pod) reads(keys ...string) *pod {
	p.Spec.Containers[0].Env = nil
	for _, key := range keys {
		from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: key}
		p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: from}})
	}
	return p
}

func (p *pod) variable() *corev1.SecretKeySelector {
	return p.Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef
}

func (p *pod) mounts(from corev1.VolumeSource, subPath string) *pod {
	name := fmt.Sprint("volume-", len(p.Spec.Volumes))
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: from})
	p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, SubPath: subPath})
	return p
}

func dbVolume() corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}
}

func (p *pod) optional() *pod            { p.variable().Optional = new(true); return p }
func (p *pod) on(node string) *pod       { p.Spec.NodeName = node; return p }
func (p *pod) terminating() *pod         { p.DeletionTimestamp = new(at(999)); return p }
func (p *pod) waiting() *pod             { p.Status.ContainerStatuses = nil; return p }
func (p *pod) hashed(hash string) *pod   { p.Annotations[api.HashAnnotation] = hash; return p }
func (p *pod) with(edit func(*pod)) *pod { edit(p); return p }

func (p *pod) ownedBy(apiVersion, kind, name string) *pod {
	p.OwnerReferences = controlledBy(apiVersion, kind, name)
	return p
}

// webPod has the hash of web's template.
func webPod(name string, created api.Second) *pod {
	return running(name, created).ownedBy("apps/v1", "ReplicaSet", "web-1").hashed("present")
}

func (p *pod) pinnedTo(digest api.Digest, key api.KeyID) *pod {
	pin := api.Pin{Ref: "secret/db", Keys: source.KeysOf("password").Fingerprint(), Digest: digest}
	p.Annotations[api.PinsAnnotation] = string(api.PinList{Key: key, Sources: []api.Pin{pin}}.Pins())
	p.variable().Name = copyOfDB
	return p
}

type app struct {
	appsv1.Deployment
	record *api.Record
}

// web is a Deployment from 150 that has not opted in, and whose rollout is complete.
func web() *app {
	w := &app{Deployment: appsv1.Deployment{ObjectMeta: meta("web", 150)}}
	w.Spec.Template.Spec = running("", 0).Spec
	w.Spec.Template.Annotations = map[string]string{api.HashAnnotation: "present"}
	w.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}
	return w
}

// recorded gives it a record of the live version of db, and then edits that.
func (w *app) recorded(edits ...func(*api.Record, *api.Entry)) *app {
	entry := source.UsesOf(home, &w.Spec.Template.Spec)[0].Entry(home)
	entry.Digest = "today"
	entry.Watch = api.Watched
	entry.Version = api.Version{UID: "db", ResourceVersion: liveVersion}
	w.record = &api.Record{Format: api.RecordFormat, Key: "key", Hash: "present", Entries: []api.Entry{entry}}
	for _, edit := range edits {
		edit(w.record, &w.record.Entries[0])
	}
	return w
}

func (w *app) with(edit func(*app)) *app { edit(w); return w }

func (w *app) object(t *testing.T) *workload.Object {
	t.Helper()
	if w.record != nil {
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, api.RecordAnnotation, w.record.String())
	}
	text, err := json.Marshal(&w.Deployment)
	if err != nil {
		t.Fatal(err)
	}
	o, err := workload.Kinds()[0].Unmarshal(text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// rolledAt500 is the record after a rollout for a change at 500.
func rolledAt500(r *api.Record, e *api.Entry) {
	e.Earlier = api.Earlier{Digest: "before", Until: 500}
	r.Rollout = &api.Rollout{At: api.Second(505).Time(), For: []string{e.Ref}}
}

// dueSince500 is the record while that rollout waits.
func dueSince500(r *api.Record, e *api.Entry) {
	e.Digest = "before"
	e.ResourceVersion = "8"
	e.Doubt.From = 500
	r.Due = api.Second(505).Time()
	r.DueFor = []string{e.Ref}
}

// verdicts has a line for each finding, in the order of the pods' names.
func verdicts(r *Report) (lines []string) {
	for _, s := range r.Sources {
		for _, f := range s.Findings {
			var names []string
			for _, p := range f.Pods {
				names = append(names, p.Name)
			}
			lines = append(lines, fmt.Sprintf("%s: %s %s", strings.Join(names, ","), f.Verdict, f.Reason))
		}
	}
	slices.Sort(lines)
	return lines
}
