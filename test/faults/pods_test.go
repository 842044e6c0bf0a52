package faults

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// A scene plays writes to one ConfigMap and its dependents: db evicts two pods, web comes after db, and report runs Jobs.
type scene struct {
	*ledger
	pods map[string]*corev1.Pod
}

func (s *scene) store(object runtime.Object) { s.enter(s.revision+1, object) }

func (s *scene) set(value string) *scene {
	s.store(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "config"}, Data: map[string]string{"value": value}})
	return s
}

// roll writes the workload as restamp does, with a record of the present content. The stamp is its hash and its start.
func (s *scene) roll(name, stamp string) *scene {
	config := configMapNamed("config")
	text, _ := json.Marshal(record{Key: "k", Rollout: rollout{At: stamp}, Sources: []entry{{Ref: config, version: s.sources[config].now}}})
	meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{recordKey: string(text)}}
	from := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{hashKey: stamp}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: from}}}}},
	}
	switch name {
	case "db":
		meta.Annotations[strategyKey] = "evict"
		s.store(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2)), Template: template}})
	case "web":
		meta.Annotations[afterKey] = "StatefulSet/db"
		s.store(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Template: template}})
		template.Name, template.Labels = name, map[string]string{podLabel: name}
		s.remove("/registry/pods/" + appNamespace + "/" + name)
		s.store(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: running(s.ledger, corev1.ConditionTrue)})
	default:
		job := batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}}
		s.store(&batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{JobTemplate: job}})
	}
	return s
}

// start brings up a pod of db.
func (s *scene) start(name string) *scene {
	s.remove("/registry/pods/" + appNamespace + "/" + name)
	s.pods[name] = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{podLabel: "db"}, Annotations: s.workloads["db"].template.Annotations},
		Spec:       s.workloads["db"].template.Spec,
		Status:     running(s.ledger, corev1.ConditionTrue),
	}
	s.store(s.pods[name])
	return s
}

func (s *scene) evict(name string) *scene {
	s.pods[name].DeletionTimestamp = &metav1.Time{}
	s.store(s.pods[name])
	return s
}

func (s *scene) replace(name string) *scene { return s.evict(name).start(name) }

// run creates a Job of report, with a pod in that phase.
func (s *scene) run(phase corev1.PodPhase) *scene {
	name := strconv.FormatInt(s.revision, 10)
	owners := []metav1.OwnerReference{{Name: "report", Controller: new(true)}}
	s.store(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), OwnerReferences: owners}})
	s.store(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{podLabel: "report"}},
		Spec:       s.workloads["report"].template.Spec,
		Status:     corev1.PodStatus{Phase: phase},
	})
	return s
}

func TestLedgerGoesByThePods(t *testing.T) {
	db := func(s *scene) *scene { return s.roll("db", "1").start("db-0").start("db-1") }
	both := func(s *scene) *scene { return db(s).roll("web", "1") }
	report := func(s *scene) *scene { return s.roll("report", "1") }
	type verdict struct{ Missed, Extra, Wrong int }

	for name, test := range map[string]struct {
		play func(*scene)
		want verdict
	}{
		"every pod is evicted":          {func(s *scene) { db(s).set("b").roll("db", "2").replace("db-1").replace("db-0") }, verdict{}},
		"a pod is left":                 {func(s *scene) { db(s).set("b").roll("db", "2").replace("db-1") }, verdict{Missed: 1}},
		"a pod came before a change":    {func(s *scene) { db(s).set("b").roll("db", "2").replace("db-1").set("c").replace("db-0") }, verdict{Missed: 1}},
		"two pods go at once":           {func(s *scene) { db(s).set("b").roll("db", "2").evict("db-1").replace("db-0").start("db-1") }, verdict{Wrong: 1}},
		"a pod goes with no rollout":    {func(s *scene) { db(s).replace("db-1") }, verdict{Extra: 1}},
		"evictions for no change":       {func(s *scene) { db(s).roll("db", "2").replace("db-1").replace("db-0") }, verdict{Extra: 1}},
		"a follower waits":              {func(s *scene) { both(s).set("b").roll("db", "2").replace("db-1").replace("db-0").roll("web", "2") }, verdict{}},
		"a follower goes ahead":         {func(s *scene) { both(s).set("b").roll("db", "2").replace("db-1").roll("web", "2").replace("db-0") }, verdict{Wrong: 1}},
		"a Job runs":                    {func(s *scene) { report(s).set("b").roll("report", "2").run(corev1.PodSucceeded) }, verdict{}},
		"a Job never ends":              {func(s *scene) { report(s).set("b").roll("report", "2").run(corev1.PodRunning) }, verdict{Missed: 1}},
		"a Job ran for earlier content": {func(s *scene) { report(s).set("b").roll("report", "2").run(corev1.PodSucceeded).set("c") }, verdict{Missed: 1}},
		"two Jobs for one rollout": {func(s *scene) {
			report(s).set("b").roll("report", "2").run(corev1.PodSucceeded).run(corev1.PodSucceeded)
		}, verdict{Extra: 1}},
		"a Job for no change": {func(s *scene) { report(s).roll("report", "2").run(corev1.PodSucceeded) }, verdict{Extra: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := (&scene{ledger: newLedger(), pods: map[string]*corev1.Pod{}}).set("a")
			test.play(s)
			page := s.turnPage()
			if diff := cmp.Diff(test.want, verdict{page.mixes[everydayMix].missed, len(page.extras), len(page.wrong)}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
